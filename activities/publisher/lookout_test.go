package publisher

import (
	"fmt"
	"log/slog"
	"os/exec"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/dev/testforge"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/recordstest"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/forges"
)

// interval is the default of the setting forge.interval.
const interval = 30 * time.Second

// following is a lookout on a stand-in with open pull requests. Both go by a clock that the test moves.
type following struct {
	recordstest.Ledger
	t       *testing.T
	standIn *testforge.StandIn
	home    home.Home
	lookout *Lookout
	now     time.Time
	pulls   []schemas.Publication
}

func follow(t *testing.T, standIn *testforge.StandIn, count int) *following {
	f := &following{Ledger: recordstest.Open(t), t: t, standIn: standIn, now: time.Now()}
	standIn.Now = func() time.Time { return f.now }
	f.home = home.Home{Config: t.TempDir(), Data: t.TempDir()}
	record := schemas.Forge{
		ID:           schemas.NewID(),
		Scope:        recordstest.Scope.Project(),
		ForgeAddress: standIn.Address(),
		Login:        testforge.Bot,
		Checkout:     schemas.HostPath(t.TempDir()),
	}
	f.Check(exec.Command("git", "init", "--quiet", string(record.Checkout)).Run())
	f.Check(f.home.SetKey(home.ForgeKey(record.ID), standIn.Token(testforge.Bot)))
	f.Admit(func(tx *records.Tx) {
		record.AuthorizationRef = tx.AuthorizationRef
		tx.Forges.Save(record)
	})
	f.restart()
	connection, err := f.lookout.broker.Forges.Of(record)
	f.Check(err)
	tree := standIn.Git("hash-object", "-w", "-t", "tree", "/dev/null")
	standIn.Git("update-ref", "refs/heads/main", standIn.Git("commit-tree", tree, "-m", "Start"))
	for i := range count {
		branch := fmt.Sprint("mosaic/", i)
		commit := standIn.Git("commit-tree", tree, "-p", "main", "-m", branch)
		standIn.Git("update-ref", "refs/heads/"+branch, commit)
		pull, err := connection.API.Open(t.Context(), forge.Draft{Title: branch, Branch: branch, Base: "main"})
		f.Check(err)
		p := schemas.Publication{
			ID:      f.Run(schemas.Task{}).ID,
			Scope:   recordstest.Scope,
			Address: record.ForgeAddress,
			Status:  schemas.PublicationOpen,
			Branch:  schemas.Label(branch),
			Target:  "main",
			Base:    "main",
			Number:  pull.Number,
			Pushed:  &schemas.Push{Commit: schemas.GitObject(commit)},
		}
		f.Admit(func(tx *records.Tx) {
			p.AuthorizationRef = tx.AuthorizationRef
			tx.Publications.Save(p)
		})
		f.pulls = append(f.pulls, p)
	}
	return f
}

// restart forgets all that a daemon has only in memory.
func (f *following) restart() {
	config := broker.Config{Journal: f.Journal, Log: slog.New(slog.DiscardHandler)}
	f.lookout = NewLookout(&broker.Broker{Config: config, Forges: &forges.Forges{Home: f.home}}, recordstest.Scope.Project())
	f.lookout.now = func() time.Time { return f.now }
}

func (f *following) look(after time.Duration) {
	f.t.Helper()
	f.now = f.now.Add(after)
	f.Check(f.lookout.Look(f.t.Context()))
	if f.lookout.failures > 0 {
		f.t.Fatal(recordstest.Read(f.Ledger, func(v *records.View) schemas.Forge { return v.Forges.Of(recordstest.Scope) }))
	}
}

func (f *following) heard(p schemas.Publication) int {
	return recordstest.Read(f.Ledger, func(v *records.View) int { return len(v.Publications.Untaken(p.ID)) })
}

func TestACommentIsHeardBehindAFullPageAndWithinTheSameStamp(t *testing.T) {
	t.Parallel()
	for name, standIn := range map[string]*testforge.StandIn{"GitHub": testforge.GitHub(t), "GitLab": testforge.GitLab(t)} {
		f := follow(t, standIn, 1)
		p := f.pulls[0]
		for range testforge.MaxPage {
			standIn.CommentOnPull(testforge.Reader, p.Number, "@mosaic from an outsider")
		}
		f.look(0)
		standIn.CommentOnPull(testforge.Writer, p.Number, "@mosaic more")
		if f.look(interval); f.heard(p) != 1 {
			t.Errorf("%s: %d comments were heard", name, f.heard(p))
		}
	}
}

func TestWhatHappenedWhileTheDaemonWasAwayIsFoundBehindLaterChanges(t *testing.T) {
	t.Parallel()
	f := follow(t, testforge.GitHub(t), 35)
	f.look(0)
	f.look(rereadFor)
	f.now = f.now.Add(time.Hour)
	f.standIn.Close(testforge.Writer, f.pulls[0].Number)
	f.now = f.now.Add(time.Hour)
	for _, p := range f.pulls[1:] {
		f.standIn.CommentOnPull(testforge.Writer, p.Number, "Chatter")
	}
	f.restart()
	f.look(0)
	ending := recordstest.Read(f.Ledger, func(v *records.View) *schemas.Ending { return v.Publications.Known(f.pulls[0].ID).Ending })
	if ending == nil || *ending != (schemas.Ending{By: testforge.Writer}) {
		t.Errorf("its ending is %+v", ending)
	}
}

func TestCIsFilesAreKnown(t *testing.T) {
	for path, want := range map[string]bool{
		".github/workflows/ci.yml":    true,
		".github":                     true,
		".GitHub/Workflows":           true,
		".forgejo/workflows/a.yaml":   true,
		"tools/lint/action.yml":       true,
		".gitlab-ci.yml":              true,
		".gitlab/ci/test.yml":         true,
		"ci/deploy.gitlab-ci.yml":     true,
		".woodpecker.yml":             true,
		"Jenkinsfile":                 true,
		".github/CODEOWNERS":          false,
		".gitlab/issue_templates/a":   false,
		"docs/.github/workflows/a.md": false,
		"city/transaction.yml":        false,
	} {
		if ciFile().MatchString(path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}
