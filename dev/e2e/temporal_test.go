package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	enums "go.temporal.io/api/enums/v1"
	history "go.temporal.io/api/history/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/proto"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (r *rig) temporalAddress() string {
	address, err := r.TemporalAddress()
	check(r.t, err)
	return address
}

func (r *rig) temporal() client.Client {
	c, err := r.Temporal()
	check(r.t, err)
	r.t.Cleanup(c.Close)
	return c
}

// workflowID names the workflow of a subject. Kind is in lower case.
func (r *rig) workflowID(kind string, subject schemas.ID) string {
	return kind + "-" + string(subject) + r.workflowSuffix()
}

func (r *rig) workflowSuffix() string {
	epoch := decode[schemas.Status](r.t, r.ok("daemon status --json")).Epoch
	return fmt.Sprintf("-%s-g%d", epoch.Short(), records.Generation)
}

// workflowIDs names the workflow of everything in the journal that has one.
func (r *rig) workflowIDs() (ids []string) {
	suffix := r.workflowSuffix()
	for _, entry := range r.entries("") {
		switch entry.Type {
		case schemas.EntryCommandIntent:
			ids = append(ids, "command-"+string(entry.CommandID)+suffix)
		case schemas.EntryExecutionPermit:
			ids = append(ids, "launch-"+string(entry.ExecutionID)+suffix)
		}
	}
	for _, task := range lines[schemas.TaskView](r, "task list") {
		ids = append(ids, task.Run.WorkflowID)
	}
	return ids
}

// histories waits for every workflow to close, and returns their histories.
func (r *rig) histories() map[string]*history.History { return r.historiesOf(r.workflowIDs()) }

func (r *rig) historiesOf(ids []string) map[string]*history.History {
	c, all := r.temporal(), map[string]*history.History{}
	for _, id := range ids {
		all[id] = historyOf(r.t, c, id, "")
	}
	return all
}

// historyOf waits for a workflow to close, however it does. With no run ID, it takes the latest.
func historyOf(t *testing.T, c client.Client, id, runID string) *history.History {
	t.Helper()
	const untilItCloses = true
	events := c.GetWorkflowHistory(t.Context(), id, runID, untilItCloses, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	whole := &history.History{}
	for events.HasNext() {
		event, err := events.Next()
		check(t, err)
		whole.Events = append(whole.Events, event)
	}
	return whole
}

// readable gives a history with its payloads as they are, not in base64.
func readable(t *testing.T, h *history.History) string {
	raw, err := proto.Marshal(h)
	check(t, err)
	return string(raw)
}

func TestTheEmbeddedServerIsLockedAndKeepsThirtyDays(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(scripted.Say("Done.")))
	view := r.run(0, "anything")
	mentions(t, view.Run.History, "temporal workflow show", view.Run.WorkflowID, r.temporalAddress())
	c := r.temporal()
	namespace, err := c.WorkflowService().DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{
		Namespace: "mosaic",
	})
	check(t, err)
	equal(t, "retention", namespace.Config.WorkflowExecutionRetentionTtl.AsDuration(), 30*24*time.Hour)
	r.eventually("the run can be found by its task", func() bool {
		found, _ := c.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{
			Query: fmt.Sprintf("MosaicTask = '%s' AND WorkflowType = 'Run'", view.ID),
		})
		return found.GetCount() == 1
	})

	// Every TCP port that this daemon listens on, from its own descriptors.
	ports := strings.Fields(r.sh(fmt.Sprintf(`for inode in $(readlink /proc/%d/fd/* | sed -n 's/socket:\[\(.*\)\]/\1/p'); do
		cat /proc/net/tcp* | awk -v inode=$inode '$10 == inode && $4 == "0A" { print $2 }'; done`, r.Paths().Holder())))
	if len(ports) < 3 {
		t.Fatalf("found only the ports %v", ports)
	}
	both, err := os.ReadFile(filepath.Join(r.Paths().Data, "temporal/tls.pem"))
	check(t, err)
	own, err := tls.X509KeyPair(both, both)
	check(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(own.Leaf)
	for _, hex := range ports {
		var port int
		if _, err := fmt.Sscanf(hex, "0100007F:%X", &port); err != nil {
			t.Fatalf("%s is not on loopback", hex)
		}
		greets := func(certificates ...tls.Certificate) bool {
			conn, err := tls.Dial("tcp", fmt.Sprint("127.0.0.1:", port), &tls.Config{
				RootCAs:      roots,
				Certificates: certificates,
				NextProtos:   []string{"h2"},
			})
			if err != nil {
				return false
			}
			defer conn.Close()
			_, err = conn.Read(make([]byte, 1))
			return err == nil
		}
		equal(t, "with the certificate", greets(own), true)
		equal(t, "without it", greets(), false)
	}
}

// meddle does by hand all that Temporal allows to every workflow that the journal knows, and starts some that it does
// not.
func meddle(r *rig, c client.Client, namespace string) {
	ctx := r.t.Context()
	for _, id := range r.workflowIDs() {
		described, err := c.DescribeWorkflowExecution(ctx, id, "")
		check(r.t, err)
		kind, queue := described.WorkflowExecutionInfo.Type.Name, described.ExecutionConfig.TaskQueue.Name
		subject := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(id[len(kind)+1:])
		for _, subject := range []string{subject, string(schemas.NewID())} {
			input := map[string]any{"id": subject, "engine": true, "queues": queue[:strings.LastIndex(queue, "-")]}
			for _, name := range []string{"", strings.Replace(id, id[len(kind)+1:][:36], subject, 1)} {
				_, err = c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: name, TaskQueue: queue}, kind, input)
				check(r.t, err)
			}
		}
		// Each of these fails on a workflow that has closed, which is as harmless.
		for _, signal := range []records.Signal{records.SignalRecovery, records.SignalCancel, records.SignalRestart} {
			_ = c.SignalWorkflow(ctx, id, "", string(signal), "approved")
		}
		// The reset point must come from the very run that is reset: the ID may have a newer one by now.
		run := described.WorkflowExecutionInfo.Execution
		events := c.GetWorkflowHistory(ctx, id, run.RunId, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			if event, err := events.Next(); err == nil && event.EventType == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
				_, err = c.ResetWorkflowExecution(ctx, &workflowservice.ResetWorkflowExecutionRequest{
					Namespace: namespace, WorkflowExecution: run,
					WorkflowTaskFinishEventId: event.EventId, RequestId: string(schemas.NewID()), Reason: "by hand",
				})
				check(r.t, err)
				break
			}
		}
	}
}

// twoCommands finishes one command, and holds a second until the file "go" appears.
var twoCommands = scripted.Steps(
	scripted.Bash("echo first >> count"), scripted.Bash(
		"echo second >> count; touch held; until [ -e go ]; do sleep 0.05; done; rm held go"), scripted.Say("Done."))

const ranOnce = `[ "$(echo $(cat count))" = "first second" ]`

func survivesMeddling(r *rig, connect func() client.Client, namespace string) {
	task := r.detach("count", "--check", ranOnce)
	held := r.appears("held")
	c := connect()
	meddle(r, c, namespace)
	for _, end := range []func(context.Context, string) error{
		func(ctx context.Context, id string) error { return c.CancelWorkflow(ctx, id, "") },
		func(ctx context.Context, id string) error { return c.TerminateWorkflow(ctx, id, "", "by hand") },
	} {
		for _, id := range r.workflowIDs() {
			_ = end(r.t.Context(), id) // some have closed
		}
	}
	check(r.t, os.WriteFile(filepath.Join(filepath.Dir(held), "go"), nil, 0o644))
	equal(r.t, "attempts", r.wait(0, task).Run.Attempts, 1)
	meddle(r, c, namespace)
	r.eventually("no workflow is left running", func() bool { return harness.Running(r.t.Context(), c) == 0 })
	equal(r.t, "model requests", len(r.model.Requests()), 3)
	equal(r.t, "interrupted commands", r.ok("recover list"), "")
	equal(r.t, "commands, with the baseline and the check", len(r.entries("--type command.started")), 4)
	r.sound()
}

func TestMeddlingWithWorkflowsHasNoEffectAndStrandsNothing(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, twoCommands)
	r.Env = []string{"MOSAIC_SWEEP_INTERVAL=300ms"}
	check(t, r.Init(r.model.URL).Err())
	survivesMeddling(r, r.temporal, "mosaic")
}

func TestALostTemporalDatabaseLosesNoWork(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(scripted.Bash("echo x >> count; sleep 600"), scripted.Say("Done.")))
	task := r.detach("count", "--check", `[ "$(cat count)" = x ]`)
	r.counted()
	r.Kill()
	check(t, os.RemoveAll(filepath.Join(r.Paths().Data, "temporal")))
	r.wait(0, task)
	r.sound()
}

func TestWorkflowsThatOnlyTheIndexRemembersAreNotListedAsRunning(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, func(ctx context.Context, _ scripted.Request) scripted.Reply {
		<-ctx.Done()
		return scripted.Say("")
	})
	running := func() int64 {
		found, err := r.temporal().CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{
			Query: "WorkflowType = 'Run' AND ExecutionStatus = 'Running'",
		})
		check(t, err)
		return found.Count
	}
	crash := func(script string) {
		r.Kill()
		r.sh("cd " + r.Paths().Data + "/temporal/server-*; " + script)
		r.ok("daemon start")
	}
	crash("mkdir early; cp history.db* early")
	task := r.detach("think")
	r.eventually("the run is listed", func() bool { return running() == 1 })
	crash("true")
	equal(t, "runs listed after a plain crash", running(), 1)
	crash("rm history.db*; cp early/* .") // as when a power cut takes writes from only one database
	r.ok("task cancel", task)
	r.eventually("no run is listed as running", func() bool { return running() == 0 })
}

func TestTheEmbeddedServerGetsNewAttributesAndDropsOtherVersionsFolders(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(scripted.Say("Done.")))
	earlier := r.run(0, "anything").Run.WorkflowID
	// As if this database had been made before there was such an attribute.
	removal := &operatorservice.RemoveSearchAttributesRequest{
		Namespace:        "mosaic",
		SearchAttributes: []string{"MosaicTrouble"},
	}
	_, err := r.temporal().OperatorService().RemoveSearchAttributes(t.Context(), removal)
	check(t, err)
	r.ok("daemon stop")
	folder := filepath.Join(r.Paths().Data, "temporal")
	r.sh("cd " + folder + "; cp -r server-* server-1.0.0")

	failed := r.run(1, "never pass", "--check", "false", "--max-attempts", "1").Run.WorkflowID
	c := r.temporal()
	r.eventually("the failed run is listed", func() bool {
		return slices.Equal(listed(t, c, "MosaicTrouble = 'dead_letter'"), []string{failed})
	})
	mentions(t, story(historyOf(t, c, earlier, "")), "completed")
	equal(t, "folders", r.sh("ls -d "+folder+"/*/ | wc -l"), "1\n")
}

func TestAWorkflowThatAPowerCutTookBackEndsAtTheNextStart(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	running := func(count int) {
		t.Helper()
		temporal := r.temporal()
		r.eventually(fmt.Sprint(count, " workflows run"), func() bool { return harness.Running(t.Context(), temporal) == count })
	}
	first := lines[schemas.TaskView](r, "task create first")[0]
	task := r.detach("wait", "--after", string(first.ID))
	running(1)
	r.sh(`mosaic daemon stop; cp -a "$MOSAIC_HOME/data/temporal" ../earlier`)
	r.ok("task cancel", task)
	running(0)
	time.Sleep(time.Second) // until the outbox is emptied, a start would send the signal again
	r.sh(`mosaic daemon stop; rm -r "$MOSAIC_HOME/data/temporal"; mv ../earlier "$MOSAIC_HOME/data/temporal"; mosaic daemon start`)
	running(0)
}
