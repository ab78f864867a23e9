package helper

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/internal/outside/privilege"
	"github.com/mosaic-agents/mosaic/internal/outside/privilege/privilegetest"
)

func TestAnApprovalRunsOnceWhenRacedAndAfterARestart(t *testing.T) {
	r, call := start(t, ""), mark("call-1", "a")
	digest := r.digest(call)
	approval := r.Approve(call, digest)
	if signer := must(r.Check(t.Context(), call, *approval)); signer.Name != "operator" {
		t.Errorf("got %+v", signer)
	}
	var racers sync.WaitGroup
	codes := make([]privilege.Code, 8)
	for i := range codes {
		racers.Go(func() { codes[i] = codeOf(r.Run(t.Context(), call, digest, approval)) })
	}
	racers.Wait()
	entries, _ := readLog(r.Log)
	check(t, os.Remove(r.Log))
	r.Restart()
	codes = append(codes, codeOf(r.Run(t.Context(), call, digest, approval)), codeOf(r.Check(t.Context(), call, *approval)))
	if strings.Count(fmt.Sprint(codes), string(privilege.Spent)) != 9 || r.file("marks") != "a" {
		t.Errorf("got %v, and the marks %q", codes, r.file("marks"))
	}
	intent := entries[slices.IndexFunc(entries, func(e entry) bool { return e.Event == "intent" })]
	if intent.Signer.Name != "operator" || intent.Approval.Signature != approval.Signature || intent.Action.Digest() != digest {
		t.Errorf("the intent is %+v", intent)
	}
}

func TestRefusedCallsHaveNoEffectAndAreLogged(t *testing.T) {
	r, a, b := start(t, ""), mark("call-1", "a"), mark("call-1", "b")
	digest, stranger := r.digest(a), r.Dir+"/stranger"
	privilegetest.NewKey(t, stranger)
	signed := func(key string, life time.Duration) *privilege.Approval {
		return new(must(privilege.Sign(privilege.Statement{
			Call:    a.ID,
			Task:    a.Task,
			Action:  digest,
			Expires: time.Now().Add(life),
		}, privilege.Key{File: key})))
	}
	named := func(capability string) privilege.Call {
		return privilege.Call{ID: a.ID, Task: a.Task, Capability: capability}
	}
	good, forged := r.Approve(a, digest), r.Approve(a, digest)
	forged.Statement.Action = r.digest(b)
	rows := []struct {
		call     privilege.Call
		digest   privilege.Digest
		approval *privilege.Approval
		want     privilege.Code
	}{
		{named("made.up\u009b"), digest, good, privilege.Unknown},
		{named("wipe"), digest, good, privilege.Prohibited},
		{named("absent"), digest, nil, privilege.Unavailable},
		{mark(a.ID, "a; id"), digest, good, privilege.BadArgument},
		{b, digest, good, privilege.ActionChanged},
		{b, r.digest(b), good, privilege.BadApproval},
		{b, r.digest(b), forged, privilege.BadApproval},
		{mark("call-2", "a"), digest, good, privilege.BadApproval},
		{a, digest, nil, privilege.ApprovalRequired},
		{a, digest, signed(stranger, time.Hour), privilege.BadApproval},
		{a, digest, signed(r.KeyFile, -time.Second), privilege.Expired},
		{mark("../x", "a"), digest, good, privilege.BadRequest},
		{mark(a.ID, strings.Repeat("a", 1<<20)), digest, good, privilege.BadRequest},
	}
	for i, row := range rows {
		if got := codeOf(r.Run(t.Context(), row.call, row.digest, row.approval)); got != row.want {
			t.Errorf("row %d: got %s, want %s", i, got, row.want)
		}
	}
	conn := must(net.Dial("unix", r.Socket))
	defer conn.Close()
	fmt.Fprint(conn, `{"operation":"run","call":{"id":"a","task":"a","capability":"job","argv":["/bin/id"]}}`)
	if answer := string(must(io.ReadAll(conn))); !strings.Contains(answer, string(privilege.BadRequest)) {
		t.Errorf("a request with its own argv got %s", answer)
	}
	if _, events := readLog(r.Log); events != "started registry"+strings.Repeat(" refused", len(rows)+1) || r.file("marks") != "" || strings.Contains(r.file("log/audit.jsonl"), "\u009b") {
		t.Errorf("the log has %s, and the marks %q", events, r.file("marks"))
	}
	must(r.Run(t.Context(), a, digest, good))
	if r.file("marks") != "a" {
		t.Error("the refusals used up the call")
	}
}

func TestAFenceAndAPermitExcludeEachOtherForEver(t *testing.T) {
	r := start(t, "echo >> count")
	permitted := 0
	for i := range 20 {
		call, ran := job, make(chan privilege.Code, 1)
		call.ID = fmt.Sprint("call-", i)
		digest := r.digest(call)
		go func() { ran <- codeOf(r.Run(t.Context(), call, digest, nil)) }()
		if i%2 == 0 {
			r.digest(call) // a head start for the run
		}
		if fenced, code := must(r.Settle(t.Context(), call.ID)).State == privilege.Fenced, <-ran; fenced != (code == privilege.CallFenced) {
			t.Fatalf("fenced is %v, and the run gave %s", fenced, code)
		} else if !fenced {
			permitted++
		}
	}
	must(r.Settle(t.Context(), "late"))
	r.Restart()
	count, _ := os.ReadFile(r.Dir + "/count")
	if code := codeOf(r.run(privilege.Call{ID: "late", Task: "t", Capability: "job"})); code != privilege.CallFenced || len(count) != permitted {
		t.Errorf("got %s, and %d runs for %d permits", code, len(count), permitted)
	}
}

func TestTheRegistryAndTheSignersAreReadAtEachCall(t *testing.T) {
	r, call := start(t, ""), mark("call-1", "a")
	digest, before := r.digest(job), must(r.List(t.Context()))
	expect := func(got, want privilege.Code) {
		t.Helper()
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	check(t, os.Remove(r.Signers))
	expect(codeOf(r.Check(t.Context(), call, *r.Approve(call, r.digest(call)))), privilege.BadApproval)
	r.SetCapabilities(strings.ReplaceAll(capabilities, "automatic_reversible", "human_approval_required"))
	expect(codeOf(r.Run(t.Context(), job, digest, nil)), privilege.ActionChanged)
	expect(codeOf(r.run(job)), privilege.ApprovalRequired)
	if after := must(r.List(t.Context())); after.Version != 2 || after.Digest == before.Digest || !slices.Equal(after.Capabilities[3].Arguments["word"], []string{"a", "b"}) {
		t.Errorf("got %+v", after)
	}
	check(t, os.Chmod(r.Dir+"/job", 0o777))
	expect(codeOf(r.Run(t.Context(), job, digest, nil)), privilege.RegistryInvalid)
	if must(r.Settle(t.Context(), job.ID)).State != privilege.Fenced {
		t.Error("an invalid registry kept a call from settling")
	}
	check(t, os.Chmod(r.Dir+"/job", 0o755), os.WriteFile(r.Registry, []byte(
		"{version: 3, callers: [4000000], capabilities: {}}"), 0o644))
	expect(codeOf(r.List(t.Context())), privilege.NotCaller)
}

func TestItRefusesToStartOnFilesThatAreInvalidOrOpenToOthers(t *testing.T) {
	for want, spoil := range map[string]func(r rig) error{
		"line 4":                       func(r rig) error { r.SetCapabilities("x: {argv: [/bin/sh]}"); return nil },
		`privileges.yaml" is writable`: func(r rig) error { return os.Chmod(r.Registry, 0o664) },
		`allowed_signers" is writable`: func(r rig) error { return os.Chmod(r.Signers, 0o646) },
		`audit.jsonl" is writable`:     func(r rig) error { return os.Chmod(r.Log, 0o666) },
		`state" is writable`:           func(r rig) error { return os.Chmod(r.State, 0o770) },
		"chmod go-w":                   func(r rig) error { return os.Chmod(r.Dir, 0o777) },
		"another mosaic-priv":          func(r rig) error { r.Restart(); return nil },
	} {
		t.Run(want, func(t *testing.T) {
			r := start(t, "")
			r.Kill()
			check(t, spoil(r))
			cmd := exec.CommandContext(t.Context(), binary, append(r.Command().Args[1:], "--socket", r.Dir+"/no/socket")...)
			if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
				t.Errorf("got %v: %s", err, out)
			}
		})
	}
}

func TestTheLogSurvivesRotationAndNothingRunsWithoutIt(t *testing.T) {
	r := start(t, "echo ran >> marks; cat log/audit.jsonl")
	check(t, os.Rename(r.Log, r.Log+".1"), os.Mkdir(r.Log, 0o700))
	if code := codeOf(r.run(job)); code != privilege.Unavailable || r.file("marks") != "" {
		t.Errorf("with no log: %s", code)
	}
	check(t, os.Remove(r.Log), os.WriteFile(r.Log, []byte(`{"time":`), 0o600))
	if seen := must(r.run(job)).Outcome.Stdout; !strings.Contains(seen, `"event":"intent"`) {
		t.Errorf("the command started before its intent: %s", seen)
	}
	check(t, r.Note(t.Context(), mark("call-2", "a"), privilege.Denied, "no\n{}"))
	if _, events := readLog(r.Log); events != "torn intent finished note" {
		t.Errorf("the log has %s", events)
	}
}

func TestItServesASocketThatItInherits(t *testing.T) {
	r := start(t, "ls /proc/$$/fd/ -l")
	r.Kill()
	r.Socket += "2"
	listener := must(net.ListenUnix("unix", &net.UnixAddr{Name: r.Socket}))
	defer listener.Close()
	cmd := exec.CommandContext(t.Context(), "/bin/sh", append([]string{
		"-c", `LISTEN_PID=$$ LISTEN_FDS=1 exec "$@"`, "sh",
	}, r.Command().Args...)...)
	cmd.ExtraFiles = []*os.File{must(listener.File())}
	check(t, cmd.Start(), cmd.ExtraFiles[0].Close())
	t.Cleanup(func() { _ = cmd.Wait() })
	if open := must(r.run(job)).Outcome.Stdout; !strings.Contains(open, "/dev/null") || strings.Contains(open, "socket:") || strings.Contains(open, r.State) {
		t.Errorf("the command holds\n%s", open)
	}
}

func TestTheProgramLinksOnlyWhatCanBeAudited(t *testing.T) {
	t.Parallel()
	allowed := []string{
		"golang.org/x/", "go.yaml.in/", "github.com/go-json-experiment/", "github.com/hiddeco/sshsig",
		"github.com/coreos/go-systemd/v22/activation", "internal/outside/privilege", "internal/basics/buildinfo",
		"internal/basics/durable", "internal/basics/inert", "internal/basics/lazy", "internal/config/yamlfile",
		"cmd/mosaic-priv",
	}
	const format = "{{if not .Standard}}{{.ImportPath}}{{end}}"
	list := exec.Command("go", "list", "-buildvcs=false", "-deps", "-f", format, program)
	list.Stderr = os.Stderr
	linked, err := list.Output()
	check(t, err)
	for path := range strings.FieldsSeq(string(linked)) {
		path = strings.TrimPrefix(path, "github.com/mosaic-agents/mosaic/")
		if !slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
			t.Errorf("mosaic-priv links %s", path)
		}
	}
}
