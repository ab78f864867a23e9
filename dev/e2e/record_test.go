//go:build fixtures

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/internal/outside/notify"
	"github.com/mosaic-agents/mosaic/internal/outside/notify/notifytest"
	"github.com/mosaic-agents/mosaic/schemas"
)

// TestRecordHistories writes the workflow histories that must go on replaying.
func TestRecordHistories(t *testing.T) {
	r, dir := eventfulRun(t)
	check(t, os.RemoveAll(dir+"/histories"))
	check(t, os.Mkdir(dir+"/histories", 0o755))
	r.recordHistories(dir, r.workflowIDs())
	recordOtherWorkflows(t, dir)
	recordPublication(t, dir)
}

// TestRecordSample writes the sample of the newest format. It is a backup, taken mid-command.
func TestRecordSample(t *testing.T) {
	r, dir := eventfulRun(t)
	migrations, err := filepath.Glob("../../records/migrations/*.sql")
	check(t, err)
	r.ok("task land")
	r.sh("mosaic exec -- bash -c 'yes long enough to be stored in chunks | head -c 600000 > long'")
	r.sh(
		"mosaic exec -- bash -c 'echo kept > file'; mosaic exec -- bash -c 'touch cut-short; sleep 600' >/dev/null 2>&1 &")
	r.appears("cut-short")
	r.ok("backup", r.Dir+"/backup")
	r.sh(fmt.Sprintf(
		"tar -C ../backup --owner=0 --group=0 --numeric-owner -czf %s/formats/%d.tar.gz .", dir, len(migrations)))
}

// eventfulRun makes a home whose one run has met a crash, a decision, a quota, a failed check and a review.
// It also returns the folder of fixtures.
func eventfulRun(t *testing.T) (*rig, string) {
	server := newCounter(t)
	limited := false
	coder := scripted.Steps(scripted.Bash(server.fetch()+" > /dev/null; touch build.log begun; sleep 600"), scripted.Say("Done."), fix, scripted.Say("Fixed."))
	r := bare(t, greeter, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if strings.Contains(request.System, "You review") {
			return scripted.Say("No verdict.")
		} else if request.Turn() == 1 && !limited {
			limited = true
			return scripted.Reply{Status: 429, Header: map[string][]string{"Retry-After": {"25"}}}
		}
		return coder(ctx, request)
	})
	// Nothing of the recording machine belongs in the sample.
	r.write("policy/sandboxes/repo.yaml",
		"limits: {time: 10m, maxTime: 2h, memory: 4G, processes: 2048, scratch: 2G, output: 1M}\nwaive: [memory]\n")
	check(t, r.Init(r.model.URL).Err())
	task := r.detach("greet properly", "--check", "sh test.sh", "--review", "reviewer", "--allow-net", server.endpoint())
	r.appears("begun")
	r.Kill()
	r.ok("recover resolve --undo", r.wait(4, task).Run.BlockedBy.Short())
	r.wait(0, task)
	r.ok("task accept")

	dir, err := filepath.Abs("../../fixtures")
	check(t, err)
	return r, dir
}

func (r *rig) recordHistories(dir string, ids []string) {
	histories := r.historiesOf(ids)
	for i, id := range ids {
		text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(histories[id])
		check(r.t, err)
		kind, _, _ := strings.Cut(id, "-")
		check(r.t, os.WriteFile(fmt.Sprintf("%s/histories/%s-%d.json", dir, kind, i+1), append(text, '\n'), 0o644))
	}
}

// recordOtherWorkflows passes through those that a run does not.
func recordOtherWorkflows(t *testing.T, dir string) {
	r := withHelper(t, echo)
	line, _ := soon()
	r.ok("schedule add nightly anything --timezone UTC --cron", line)
	r.ok("message send coder hello --for 1h")
	r.launch("resume coder")
	r.connect("--mode", "control")
	r.eventually("the message is read", func() bool { return len(r.model.Requests()) > 0 })
	r.exits(4, words("capability run note.add word=a"))
	r.ok("approval approve --key", r.helper.KeyFile, string(lines[schemas.CallView](r.rig, "approval list")[0].ID))
	hook := r.channel(notify.Webhook, "task.completed")
	hook.Set(notifytest.Outage)
	r.eventually("the schedule's run has ended", func() bool { return hook.Attempts() > 0 })
	hook.Set(notifytest.Healthy)
	r.ok("workspace retire main")

	var ids []string
	c := r.temporal()
	for _, kind := range words("Transfer Delivery Retirement Firing Capability Notification") {
		r.eventually("there is a "+kind, func() bool {
			found, err := c.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{
				Query: "WorkflowType = '" + kind + "'",
			})
			check(t, err)
			if len(found.Executions) > 0 {
				ids = append(ids, found.Executions[0].Execution.WorkflowId)
			}
			return len(found.Executions) > 0
		})
	}
	r.recordHistories(dir, ids)
}
