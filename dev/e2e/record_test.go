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

	"github.com/mosaic-agents/mosaic/dev/scripted"
)

// TestRecordFixtures writes the workflow histories and the stored sample that other tests open. Its one
// run meets a crash, a decision, a quota, a failed check and a review.
func TestRecordFixtures(t *testing.T) {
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
	r.write("policy/sandboxes/repo.yaml", "limits: {time: 10m, maxTime: 2h, memory: 4G, processes: 2048, scratch: 2G, output: 1M}\nwaive: [memory]\n")
	check(t, r.Init(r.model.URL).Err())
	task := r.detach("greet properly", "--check", "sh test.sh", "--review", "reviewer", "--allow-net", server.endpoint())
	r.appears("begun")
	r.Kill()
	r.ok("recover resolve --undo", r.wait(4, task).Run.BlockedBy.Short())
	r.wait(0, task)
	r.ok("task accept")

	dir, err := filepath.Abs("../../fixtures")
	check(t, err)
	check(t, os.RemoveAll(dir+"/histories"))
	check(t, os.Mkdir(dir+"/histories", 0o755))
	histories := r.histories()
	for i, id := range r.workflowIDs() {
		text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(histories[id])
		check(t, err)
		kind, _, _ := strings.Cut(id, "-")
		check(t, os.WriteFile(fmt.Sprintf("%s/histories/%s-%d.json", dir, kind, i+1), append(text, '\n'), 0o644))
	}

	// The sample is a backup, taken mid-command.
	r.sh("mosaic exec -- bash -c 'echo kept > file'; mosaic exec -- bash -c 'touch cut-short; sleep 600' >/dev/null 2>&1 &")
	r.appears("cut-short")
	r.ok("backup", r.Dir+"/backup")
	r.sh(fmt.Sprintf("mkdir -p %[1]s/formats; tar -C ../backup --owner=0 --group=0 --numeric-owner -czf %[1]s/formats/1.tar.gz .", dir))
}
