//go:build upgrade

package e2e

import (
	"os"
	"os/exec"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/manual"
)

func TestUpgradeLeavesTheReleasedTutorialRunningAsWritten(t *testing.T) {
	t.Parallel()
	release := os.Getenv("MOSAIC_RELEASE")
	if release == "" {
		t.Fatal("MOSAIC_RELEASE names no commit; run `make test-upgrade`")
	}
	page := harness.Start(exec.Command("git", "show", release+":docs/tutorial.md"))()
	check(t, page.Err())
	r := bare(t, nil, manual.Model)
	script := manual.Read(t, r.outside("tutorial.md", page.Stdout)).Script(t, "")
	said := r.sh(manual.Against(r.model.URL, "cd ..\n"+script+manual.AfterTheTutorial))
	mentions(t, said, "+echo Hello", "The journal is intact")
}
