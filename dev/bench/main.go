// Bench measures the programs in the given folder beside their baselines, with default settings. Only the model is
// scripted. A missed target is printed, and is no failure.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
)

var (
	quick     = flag.Bool("quick", false, "run at a scale that shows only whether a benchmark works")
	flushTime = flag.Duration("fsync", 0, "make every flush of every program take this much longer, and count them")
	peersDir  = flag.String("peers", ".tools/peers", "where dev/tools/install-peers put the peers")
)

// scale picks between a benchmark's real size and that of -quick.
func scale[T any](full, small T) T {
	if *quick {
		return small
	}
	return full
}

// groups each get a daemon of their own.
var groups = map[string]func(bin string) error{
	"append":     func(bin string) error { return run(bin, nil, bench.appended) },
	"attach":     func(bin string) error { return run(bin, tenThousand, bench.attach) },
	"bash":       func(bin string) error { return run(bin, nil, bench.agentTrue) },
	"build":      build,
	"commit":     newCommit,
	"console":    func(bin string) error { return run(bin, nil, bench.consolePages) },
	"crowd":      crowd,
	"endurance":  func(bin string) error { return run(bin, nil, bench.endurance) },
	"exec":       func(bin string) error { return run(bin, nil, bench.execTrue) },
	"files":      oneChange,
	"flood":      func(bin string) error { return run(bin, nil, bench.flood) },
	"history":    history,
	"idle":       func(bin string) error { return run(bin, oneCommand, bench.idle) },
	"land":       func(bin string) error { return run(bin, oneNamedFile, bench.landAgreeing, bench.landWithCulprit) },
	"large":      largeFile,
	"launch":     func(bin string) error { return run(bin, nil, bench.launch) },
	"mcp":        func(bin string) error { return run(bin, nil, bench.toolCall) },
	"prune":      pruning,
	"read":       func(bin string) error { return run(bin, nil, bench.read) },
	"recovery":   recovery,
	"relay":      relayed,
	"run":        func(bin string) error { return run(bin, oneFile, bench.wholeRun) },
	"seed":       seed,
	"setup":      setUp,
	"slow-disk":  slowDisk,
	"steps":      longRun,
	"task-cargo": wholeTask(cargoTool),
	"task-go":    wholeTask(goService),
	"task-maven": wholeTask(mavenReactor),
	"task-pnpm":  wholeTask(pnpmWorkspace),
	"waiting":    func(bin string) error { return run(bin, overQuota, bench.waiting) },
}

func main() {
	log.SetFlags(0)
	names := slices.Sorted(maps.Keys(groups))
	flag.Usage = func() {
		log.Printf("usage: bench [FLAGS] BIN-DIR %v", names)
		flag.PrintDefaults()
	}
	// Flags may stand anywhere.
	var words []string
	for flag.Parse(); flag.NArg() > 0; _ = flag.CommandLine.Parse(flag.Args()[1:]) {
		words = append(words, flag.Arg(0))
	}
	if len(words) == 0 || slices.ContainsFunc(words[1:], func(name string) bool { return groups[name] == nil }) {
		flag.Usage()
		os.Exit(2)
	} else if len(words) > 1 {
		names = words[1:]
	}
	if *flushTime > 0 {
		if err := delayFlushes(*flushTime); err != nil {
			log.Fatal(err)
		}
	}
	describeMachine()
	var failed []string
	for _, name := range names {
		fmt.Printf("\n[%s]\n", name)
		if err := groups[name](words[0]); err != nil {
			log.Print(err)
			failed = append(failed, name)
		}
	}
	if len(failed) > 0 {
		log.Fatalf("these did not finish: %v", failed)
	}
}
