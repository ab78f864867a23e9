// Demo takes three tasks on a small Go repository through a crash to their landing, with the programs in the given
// folder. Only the model is scripted. It needs no key, and fails unless what it tells of has happened.
package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/signal"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
)

//go:embed testdata/repository
var embedded embed.FS

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: demo BIN-DIR")
	}
	fmt.Println("The model in this demo is SCRIPTED, and its token counts are made up.")
	fmt.Println("Pi, the sandbox, Temporal, the journal and the crash are real.")
	if err := demo(os.Args[1]); err != nil {
		log.Fatal(err)
	}
	fmt.Println("\nThe daemon is stopped, and its files are removed. The README shows how to go on with a real model.")
}

func demo(bin string) (err error) {
	// Ctrl-C ends the scene that is running, and the demo then cleans up.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)

	dir, noDir := os.MkdirTemp("", "mosaic-demo")
	files, noFiles := fs.Sub(embedded, "testdata/repository")
	if err := errors.Join(noDir, noFiles); err != nil {
		return err
	}
	rig, err := harness.New(bin, dir, files)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rig.Close()) }()
	// A folder with a go.mod cannot be embedded.
	if err := rig.Shell("git mv go.mod.txt go.mod && git commit -q --amend -m 'Add Median'").Err(); err != nil {
		return err
	}
	server := scripted.Start(model)
	defer server.Close()

	s := &stage{rig: rig, interrupts: interrupts}
	play(s, server.URL)
	return s.err
}
