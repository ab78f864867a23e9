package e2e

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

// posting is a script that contacts a server, leaves a file to say so, and never ends.
func posting(server *counter, mark string) string {
	return fmt.Sprintf("%s; touch %s; sleep 600", server.fetch(), mark)
}

// insistent runs the script in its prompt, and runs it again unless it hears whom that had contacted.
func insistent(_ context.Context, request scripted.Request) scripted.Reply {
	var told string
	for _, message := range request.Messages {
		told += message.Text + "\n"
	}
	if strings.Contains(told, "It had contacted") {
		return scripted.Say("I will not send it again.")
	}
	arguments := map[string]any{"command": scriptInPrompt.FindStringSubmatch(told)[1]}
	if strings.Contains(told, "briefly") {
		arguments["timeout"] = 3
	}
	return scripted.Use("bash", arguments)
}

func TestACommandThatMosaicCutsShortAfterItReachedOutWaitsForItsOwner(t *testing.T) {
	t.Parallel()
	shared := bare(t, greeter, insistent)
	shared.write("config.yaml", "runs: {drain: 0s}\n")
	check(t, shared.Init(shared.model.URL).Err())
	causes := map[string]string{
		"stopped": "the daemon stopped",
		"died":    "the agent's engine ended",
		"overdue": "time limit",
	}
	waitsForItsOwner := func(t *testing.T, name string, cut func(*rig)) {
		r, server := shared.with(t), newCounter(t)
		task := r.detach("<<"+posting(server, name)+">>", "--allow-net", server.endpoint())
		r.appears(name)
		cut(r)
		id := string(r.wait(4, task).Run.BlockedBy)
		mentions(t, r.ok("recover show", id), "needs your decision", server.endpoint())
		r.ok("recover resolve --keep --note", "it arrived", id)
		r.wait(0, task)
		mentions(t, fmt.Sprint(r.lastRequest().Messages), "It had contacted "+server.endpoint(), "it arrived", causes[name])
		mentions(t, r.ok("task log", task), causes[name])
		if name != "stopped" {
			omits(t, fmt.Sprint(r.lastRequest().Messages)+r.ok("task log", task), causes["stopped"])
		}
		equal(t, "hits", server.hits.Load(), 1)
	}
	for name, cut := range map[string]func(r *rig){
		"stopped": func(r *rig) { r.ok("daemon stop") },
		"died": func(r *rig) {
			engine := lines[schemas.Execution](r, "execution list")[0]
			check(r.t, syscall.Kill(engine.Cohort.PID, syscall.SIGKILL))
		},
	} {
		t.Run(name, func(t *testing.T) { waitsForItsOwner(t, name, cut) })
	}
	t.Run("exec", func(t *testing.T) {
		r, server := shared.with(t), newCounter(t)
		ended := harness.Start(r.CLI(shell("--allow-net "+server.endpoint(), posting(server, "by-hand"))...))
		r.appears("by-hand")
		r.ok("daemon stop")
		mentions(t, ended().Stderr, "mosaic recover")
		reports := lines[schemas.CommandReport](r, "recover list")
		last := reports[len(reports)-1]
		equal(t, "its phase", last.Phase, schemas.CommandIsUndecided)
		r.ok("recover resolve --keep", string(last.ID))
	})
	t.Run("time limit", func(t *testing.T) {
		r := shared.with(t)
		r.sh(`sed -i -E 's/\btime: [0-9a-z]+/time: 4s/' "$MOSAIC_HOME"/policy/sandboxes/*.yaml`)
		r.ok("config apply")
		waitsForItsOwner(t, "overdue", func(*rig) {})
	})
	shared.sound()
}

func TestAfterAnEndThatWasAskedForTheAgentIsToldWhatItsCommandHadContacted(t *testing.T) {
	t.Parallel()
	shared, server := ready(t, greeter, insistent), newCounter(t)
	shared.appendTo("policy/projects/repo.yaml", "endpoints: ['"+server.endpoint()+"']\n")
	shared.ok("config apply")
	ends := map[string]func(r *rig, prompt string){
		"timeout": func(r *rig, prompt string) {
			r.run(0, "briefly "+prompt)
		},
		"cancel": func(r *rig, prompt string) {
			task := r.detach(prompt)
			r.appears("cancel")
			r.ok("task cancel", task)
			r.ok("task retry", task)
			r.wait(0, task)
		},
		"stop": func(r *rig, prompt string) {
			r.launch("fresh coder --write")
			r.connect("--mode", "control").say(prompt)
			r.appears("stop")
			r.ok("execution stop")
			r.ok("agent resume coder --write -p", "go on")
		},
		"interrupt": func(r *rig, prompt string) {
			e := r.launch("fresh coder --write")
			r.control(e, schemas.ControlExecution{Action: schemas.ControlQueue, Text: schemas.Text(prompt)})
			r.appears("interrupt")
			r.control(e, schemas.ControlExecution{Action: schemas.ControlInterrupt})
			r.eventually("the turn has ended", func() bool {
				return !lines[schemas.Execution](r, "execution list")[0].Working()
			})
			r.control(e, schemas.ControlExecution{Action: schemas.ControlPrompt, Text: "go on"})
			r.ok("execution stop")
		},
	}
	endings := map[string]string{
		"timeout":   "time limit",
		"cancel":    "cancelled by owner",
		"stop":      "cancelled by owner",
		"interrupt": "interrupted by owner",
	}
	for name, end := range ends {
		passed := t.Run(name, func(t *testing.T) {
			r := shared.with(t)
			server.hits.Store(0)
			end(r, "<<"+posting(server, name)+">>")
			mentions(t, fmt.Sprint(r.lastRequest().Messages), "It had contacted "+server.endpoint(), endings[name])
			omits(t, fmt.Sprint(r.lastRequest().Messages), "daemon stopped")
			equal(t, "hits", server.hits.Load(), 1)
			equal(t, "interrupted commands", r.ok("recover list"), "")
		})
		if !passed {
			return
		}
	}
	shared.sound()
}

// control gives an execution input as its launcher.
func (r *rig) control(e schemas.Execution, p schemas.ControlExecution) {
	r.t.Helper()
	p.ExecutionID, p.Generation, p.ConnectionID = e.ID, e.Generation, e.Control.Holder.ID
	request := schemas.Request{Operation: schemas.OpExecutionControl, Scope: e.Scope}
	frame, err := request.Encode(p)
	check(r.t, err)
	cmd := r.CLI("request")
	cmd.Stdin = strings.NewReader(string(frame))
	check(r.t, harness.Start(cmd)().Err())
}
