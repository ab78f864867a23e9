package e2e

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

// move is one answer of a model, given all that it has been told.
type move func(told string) scripted.Reply

func does(reply scripted.Reply) move { return func(string) scripted.Reply { return reply } }
func runs(script string) move        { return does(scripted.Bash(script)) }

func starts(script string) move {
	return does(scripted.Use("bash", fields{"command": script, "background": true}))
}

var processNamed = regexp.MustCompile(`The background process (\w+)`)

// controls uses the tool process on the one that was named last.
func controls(more fields) move {
	return func(told string) scripted.Reply {
		named := processNamed.FindAllStringSubmatch(told, -1)
		more["id"] = named[len(named)-1][1]
		return scripted.Use("process", more)
	}
}

func playing(moves ...move) scripted.Script {
	return func(_ context.Context, request scripted.Request) scripted.Reply {
		var told strings.Builder
		turn := 0
		for _, message := range request.Messages {
			fmt.Fprintln(&told, message.Text)
			if message.Role == "assistant" {
				turn++
			}
		}
		if turn >= len(moves) {
			return scripted.Say("Done.")
		}
		return moves[turn](told.String())
	}
}

// inBackground gives the intent of each command that ran there.
func (r *rig) inBackground() []schemas.Entry {
	return slices.DeleteFunc(r.entries("--type command.intent"), func(entry schemas.Entry) bool {
		return decode[schemas.CommandIntent](r.t, string(entry.Body)).Background == ""
	})
}

const (
	serveFiles = "echo serving; exec /usr/bin/python3 -u -m http.server 8000 --bind 127.0.0.1"
	fetchNotes = "curl -sS --retry 20 --retry-connrefused --retry-delay 1 localhost:8000/notes"
)

func TestABackgroundServerIsReachedReadAndStopped(t *testing.T) {
	t.Parallel()
	r := ready(t, notesRepository, playing(
		starts(serveFiles),
		runs("echo live > notes; "+fetchNotes),
		controls(fields{"wait": 5}),
		controls(fields{"stop": true}),
		runs("curl -sS localhost:8000/notes"),
		starts("echo no such $(echo script); exit 7"),
		does(scripted.Use("process", fields{"id": "ffffffff"})),
	))
	task := r.run(0, "serve")
	answers := r.answers()
	mentions(t, answers[0], "serving", "is running")
	mentions(t, answers[1], "live")
	mentions(t, answers[2], "GET /notes", "is running")
	omits(t, answers[2], "serving")
	mentions(t, answers[3], "is stopped")
	mentions(t, answers[4], "Failed to connect")
	mentions(t, answers[5], "no such script", "has ended", "7")
	mentions(t, answers[6], "names no background process")
	equal(t, "the result", changedPaths(task), "notes")
	equal(t, "interrupted commands", r.ok("recover list"), "")
	r.sound()
}

func TestBackgroundProcessesAreGoneBeforeAResultIsFrozen(t *testing.T) {
	t.Parallel()
	const churn = `setsid sh -c 'trap "" TERM HUP; while :; do
		mkdir -p build/d; echo > build/d/f; ln -s f build/d/l; rm -r build/d; echo > build/d; rm build/d; echo x >> log
	done' & echo begun; wait`
	moves := []move{starts(churn)}
	for i := range 10 {
		moves = append(moves, runs(fmt.Sprint("echo ", i, " >> notes")))
	}
	r := ready(t, notesRepository, playing(moves...))
	task := r.run(0, "churn", "--no-baseline", "--check", "wc -l < log")
	for _, answer := range r.answers()[1:] {
		equal(t, "a command beside it", answer, r.answers()[1])
	}

	process := r.inBackground()[0].CommandID
	accounted := r.entries("--type command.accounted --command " + string(process))[0]
	if submitted := r.entries("--type result.submitted")[0]; submitted.Seq < accounted.Seq {
		t.Error("the result was frozen before the process was proven gone")
	}
	r.ok("task branch --name result")
	equal(t, "the log in the result", r.sh("git show result:log | wc -l"), r.sh("wc -l < "+r.appears("log")))
	equal(t, "what ran beside a step", fmt.Sprint(r.steps(task.ID)[3].Beside), fmt.Sprint([]schemas.ID{process}))
	mentions(t, r.ok("task steps"), "perhaps by a background process")
	r.sound()
}

func TestAKillAtAnyTimeStartsNoBackgroundProcessAgain(t *testing.T) {
	t.Parallel()
	r := ready(t, notesRepository, playing(
		starts("echo x >> count; echo begun; sleep 600"), runs("touch waiting; sleep 600"), runs("! pgrep sleep")))
	task := r.detach("serve", "--no-baseline", "--check", `[ "$(cat count)" = x ]`)
	r.appears("waiting")
	r.Kill()
	r.wait(0, task)
	mentions(t, r.prompts()[1], "Your background process", "was not started again", "echo x >> count")
	equal(t, "background processes", len(r.inBackground()), 1)

	for _, point := range []string{"command.intent", "command.permitted", "command.started", "command.unanswered"} {
		check(t, r.Arm(point))
		before := len(r.inBackground())
		task := r.detach(point, "--no-baseline")
		r.eventually(point+" is passed", func() bool { return !r.Armed(point) })
		r.eventually("the agent goes on", func() bool {
			r.Mosaic("status")
			return strings.Contains(r.heard(), point) && strings.Contains(r.heard(), "was not started again")
		})
		r.ok("task cancel", task)
		equal(t, "background processes after "+point, len(r.inBackground()), before+1)
	}
	r.sound()
}

func TestBackgroundProcessesAreBoundedInNumberAndTime(t *testing.T) {
	t.Parallel()
	moves := []move{
		does(scripted.Use("bash", fields{"command": "sleep 600", "background": true, "timeout": 0.2})),
		starts("yes | head -c 3000000; sleep 600"),
	}
	for range 8 {
		moves = append(moves, starts("echo up; sleep 600"))
	}
	r := ready(t, notesRepository, playing(append(moves, runs("touch done"))...))
	r.run(0, "crowd")
	answers := r.answers()
	mentions(t, answers[0], "has ended", "time")
	if len(answers[1]) > 100_000 {
		t.Errorf("a flood reached the model: %d bytes", len(answers[1]))
	}
	mentions(t, answers[8], "is running")
	mentions(t, answers[9], "8 background processes already")
	r.sound()
}

func TestAServiceKeepsItsRowsBetweenCallsAndEachCheckGetsANewOne(t *testing.T) {
	t.Parallel()
	const visit = "curl -sS localhost:7000"
	r := ready(t, files{"counter.sh": `exec /usr/bin/python3 -c '
import http.server as h, itertools, os
count = itertools.count(1)
class Counter(h.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.end_headers(); self.wfile.write(b"visit %d" % next(count))
h.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Counter).serve_forever()'
`}, playing(runs(visit), runs(visit), starts(visit), runs("curl -sS localhost:7001"), runs("touch done")))
	r.appendTo("policy/sandboxes/repo.yaml", `services:
  - {name: counter, port: 7000, start: "sh /workspace/counter.sh"}
  - {name: broken, port: 7001, start: "echo out of $(echo order); exit 9"}
`)
	r.ok("config apply")
	r.run(0, "count", "--check", `[ "$(`+visit+`)" = "visit 1" ]`)
	answers := r.answers()
	mentions(t, answers[0], "visit 1")
	mentions(t, answers[1], "visit 2")
	mentions(t, answers[2], "visit 3")
	mentions(t, answers[3], "out of order")
	r.sound()
}
