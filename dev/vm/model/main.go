// Command model is the scripted model of the virtual machine. It runs each line of the first prompt that starts with
// "Run: ", one to an answer. It keeps no state, so a conversation goes on after a reboot.
package main

import (
	"context"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/dev/scripted"
)

func main() {
	server := http.Server{Addr: "127.0.0.1:8099", Handler: scripted.Handler(answer), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func answer(ctx context.Context, request scripted.Request) scripted.Reply {
	var replies []scripted.Reply
	for line := range strings.Lines(request.Messages[0].Text) {
		if script, isStep := strings.CutPrefix(line, "Run: "); isStep {
			replies = append(replies, scripted.Bash(strings.TrimSpace(script)))
		}
	}
	return scripted.Steps(replies...)(ctx, request)
}
