package console

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/formats/patchfile"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// download implements [flows.Download].
func (v *visit) download(ctx context.Context, scope schemas.Scope, ref *schemas.ArtifactRef) func(io.Writer) error {
	if ref == nil {
		return nil
	}
	api := v.console.Broker.As(v.caller())
	return func(w io.Writer) error {
		_, err := api.StreamArtifact(ctx, client.In(scope), schemas.ReadAudit{Artifact: ref}, w)
		return err
	}
}

// reading remembers which results a session has been shown.
type reading struct {
	mu sync.Mutex
	// latest has each task's last, and earlier the one before that.
	latest, earlier map[schemas.ID]schemas.Digest
}

// note notes a result, and returns the last other one of that task, if any.
func (r *reading) note(task schemas.ID, tree schemas.Digest) schemas.Digest {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest == nil {
		r.latest = map[schemas.ID]schemas.Digest{}
		r.earlier = map[schemas.ID]schemas.Digest{}
	}
	if r.latest[task] != tree {
		r.earlier[task] = r.latest[task]
		r.latest[task] = tree
	}
	return r.earlier[task]
}

// news is how a result differs from an earlier round.
type news struct {
	// Read means that this session was shown that round. Otherwise it is the one before.
	Read bool
	Diff diff
}

// newsOf returns nil if there is no earlier round to compare with.
func (v *visit) newsOf(task schemas.TaskView) *news {
	round, read := flows.RoundOf(task, v.session.reading.note(task.ID, task.Result.Tree))
	decidedOn, earlier := flows.RoundOf(task, schemas.Digest(v.r.PostForm.Get("tree")))
	if earlier && v.problem != nil {
		round, read = decidedOn, true
	}
	if !read && task.Rounds != nil {
		round = task.Rounds[len(task.Rounds)-1]
	}
	if round.Tree == "" || max(round.PatchRef.Bytes, task.Result.PatchRef.Bytes) > maxPatch {
		return nil
	}
	patch, err := flows.Download(v.download).Since(v.r.Context(), task, round)
	if err != nil {
		return nil // the whole diff is there all the same
	}
	return &news{Read: read, Diff: parseDiff(patch)}
}

// Part names a file's hunk, or with 0 all of the file, in a button's value.
func (f *diffFile) Part(hunk int) string { return fmt.Sprint(hunk, " ", url.QueryEscape(f.Path)) }

// trim drops what a button names. With no button, it puts back what the last drop took.
func trim(ctx context.Context, v *visit) (string, error) {
	task := v.task()
	p := schemas.DropResult{TaskID: task.ID, Tree: schemas.Digest(v.form.field("tree"))}
	number, escaped, named := strings.Cut(v.form.field("part"), " ")
	hunk, _ := strconv.Atoi(number)       // our own page filled it in
	name, _ := url.QueryUnescape(escaped) // likewise, and the broker refuses an empty path
	switch {
	case !named:
		p.Undo = true
	case hunk == 0:
		p.Paths = []schemas.Path{schemas.PathOf(name)}
	default:
		p.Hunks = []schemas.Hunk{{Path: schemas.PathOf(name), Number: hunk}}
	}
	dropped, err := v.submit.DropResult(ctx, client.In(flows.ScopeOf(task)), p)
	if dropped.Interrupted {
		v.caveat = "An earlier drop was interrupted. That is now checked, and nothing more was dropped."
	}
	return "tasks/" + string(task.ID) + "/result", err
}

// revise sends the comments on lines, and what is said of the whole, as one round.
func revise(ctx context.Context, v *visit) (string, error) {
	task := v.task()
	if task.Result == nil || task.Result.Tree != schemas.Digest(v.form.field("tree")) {
		const text = "the task has a newer result, so nothing was sent; read that, and send your comments again"
		return "", schemas.Refuse(schemas.ReasonStaleRevision, text)
	}
	text, err := flows.Download(v.download).Comments(ctx, v.read.api, task, v.form.comments())
	if err != nil {
		return "", err
	}
	text = strings.TrimSpace(v.form.field("text") + "\n\n" + text)
	if text == "" {
		return "", invalid("there is nothing to send; click a line's number to comment on it, or say what is to change")
	}
	p := schemas.RetryRun{TaskID: task.ID, Text: schemas.Text(text), Budget: v.form.budget(), Attach: v.attachments()}
	return conversationPath(task), v.submit.RetryRun(ctx, client.In(flows.ScopeOf(task)), p)
}

// comments pairs each place with its text, and passes over those that have none.
func (f form) comments() (comments []flows.Comment) {
	places, texts := f.r.PostForm["at"], f.r.PostForm["comment"]
	for i := range min(len(places), len(texts)) {
		text := strings.TrimSpace(strings.ReplaceAll(texts[i], "\r\n", "\n"))
		if text == "" {
			continue
		}
		at, err := patchfile.ParsePlace(places[i])
		if err != nil {
			f.fail(invalid("%s", err))
			return nil
		}
		at.Path = schemas.Path(at.Path).Name()
		comments = append(comments, flows.Comment{Place: at, Text: text})
	}
	return comments
}

// Name gives a file's path as a comment names it.
func (f *diffFile) Name() schemas.Path { return schemas.PathOf(f.Path) }
