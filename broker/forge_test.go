package broker

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// connectForge adds a forge that answers only what adding it and reading an issue ask.
func (j job) connectForge() {
	answers := map[string]string{
		"/api/v1/user":                              `{"login": "bot"}`,
		"/api/v1/repos/acme/shop":                   `{"default_branch": "main", "has_pull_requests": true, "permissions": {"admin": true, "push": true}}`,
		"/api/v1/repos/acme/shop/teams":             `[]`,
		"/api/v1/repos/acme/shop/assignees":         `[{"login": "bot"}]`,
		"/api/v1/repos/acme/shop/issues/1":          `{"number": 1, "title": "Fix it"}`,
		"/api/v1/repos/acme/shop/issues/1/comments": `[]`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answers[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, answers[r.URL.Path])
	}))
	j.rig.t.Cleanup(server.Close)
	add := schemas.NewForge{
		ID:         schemas.NewID(),
		Kind:       schemas.Gitea,
		URL:        schemas.Label(server.URL),
		Repository: "acme/shop",
		Checkout:   schemas.HostPath(j.checkout),
	}
	check(j.rig.t, j.rig.Home.SetKey(home.ForgeKey(add.ID), "token"))
	j.in(shop).succeed(schemas.OpForgeChange, schemas.ChangeForge{Add: &add})
}

func answerAboutForges(r *rig) {
	j := jobIn(r)
	j.connectForge()
	j.in(shop).succeed(schemas.OpForgeRead, schemas.ReadForge{})
	j.in(shop).succeed(schemas.OpIssueRead, schemas.ReadIssue{Number: 1})
	j.succeed(schemas.OpTaskPublish, schemas.PublishTask{TaskID: j.task.ID, Tree: j.complete("touch made")})
}

// published has a job's result pushed and its pull request opened, as far as the journal knows.
func (j job) published(script string) schemas.Publication {
	j.connectForge()
	tree := j.complete(script)
	j.succeed(schemas.OpTaskPublish, schemas.PublishTask{TaskID: j.task.ID, Tree: tree})
	check(j.rig.t, j.rig.Journal.Write(j.rig.t.Context(), records.Publisher, func(tx *records.Tx) error {
		result := tx.Tasks.ResultOrZero(j.task)
		run, _ := tx.Runs.OfTask(j.task)
		tx.Publications.Change(run.ID, func(p *schemas.Publication) {
			p.Status = schemas.PublicationOpen
			p.Number = 2
			p.Base = "main"
			p.Pushed = &schemas.Push{Commit: result.Base, Tree: tree, GitTree: result.GitTree}
		})
		return nil
	}))
	return look(j.rig, func(v *records.View) schemas.Publication {
		p, _ := v.Publications.OfTask(j.task)
		return p
	})
}

func (j job) merged(p schemas.Publication) {
	p.Ending = &schemas.Ending{By: "Writer", Commit: p.Pushed.Commit}
	check(j.rig.t, j.rig.Conclude(j.rig.t.Context(), Relay{Publication: p, Login: p.Ending.By, Record: func(*records.Tx) {}}))
}

func TestAMergeStopsTheRoundUnderWayAndIsAnAcceptanceByWhoeverMerged(t *testing.T) {
	j := newJob(t)
	p := j.published("touch made")
	j.succeed(schemas.OpRunRetry, schemas.RetryRun{TaskID: j.task.ID, Text: "More"})
	j.merged(p)
	view := j.view()
	writer := schemas.Actor{Kind: schemas.Human, ID: "gitea.writer"}
	if view.Status != schemas.WorkAccepted || view.Run.Status != schemas.RunCancelled {
		t.Fatalf("the task is %s and its run %s", view.Status, view.Run.Status)
	}
	if l := view.Landing; !l.Done() || len(l.AcceptedBy) != 1 || l.AcceptedBy[0] != writer || l.Commit != p.Pushed.Commit {
		t.Errorf("its landing is %+v", l)
	}
}

func TestAMergeDoesNotAcceptALaterResultThanTheOneThatWasMerged(t *testing.T) {
	j := newJob(t)
	p := j.published("touch made")
	j.succeed(schemas.OpRunRetry, schemas.RetryRun{TaskID: j.task.ID, Text: "More"})
	j.complete("touch more")
	j.merged(p)
	if view := j.view(); view.Status != schemas.WorkReadyForReview || view.Landing != nil {
		t.Errorf("the task is %s, with the landing %+v", view.Status, view.Landing)
	}
}

func TestOnlyTheOwnerSetsUpAForgeAndPublishingTakesItsOwnRight(t *testing.T) {
	j := newJob(t)
	tree := j.complete("touch made")
	publish := schemas.PublishTask{TaskID: j.task.ID, Tree: tree}
	j.refused(schemas.OpTaskPublish, publish, schemas.ReasonMissingState, "mosaic forge add")
	j.connectForge()
	other := j.rig.person("other", schemas.Role{Grant: grant(schemas.OpForgeChange)})
	other.in(shop).denied(schemas.OpForgeChange, schemas.ChangeForge{Remove: true}, "only the owner")
	other.in(j.scope).denied(schemas.OpTaskPublish, publish, "task.publish")
}
