package console

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/mosaic-agents/mosaic/internal/formats/picture"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// picturePath is where a page gets a picture of a conversation.
func picturePath(scope schemas.Scope, ref schemas.ArtifactRef) string {
	query := url.Values{"kind": {string(ref.Kind)}, "digest": {string(ref.Digest)}, "bytes": {fmt.Sprint(ref.Bytes)}}
	return fmt.Sprintf("pictures/%s/%s?%s", scope.ProjectID, scope.WorkspaceID, query.Encode())
}

func sendPicture(v *visit) {
	scope := schemas.InWorkspace(schemas.ID(v.r.PathValue("project")), schemas.ID(v.r.PathValue("workspace")))
	v.sendImage(v.read.artifact(scope, schemas.ArtifactRef{
		Kind:   schemas.ArtifactKind(v.form.field("kind")),
		Digest: schemas.Digest(v.form.field("digest")),
		Bytes:  v.form.number("bytes"),
	}))
}

// sendVersion sends one side of a picture that a result or a step has changed.
func sendVersion(v *visit) {
	task := v.task()
	p := timelineOf(task)
	p.Paths = []schemas.Path{schemas.Path(v.r.FormValue("path"))}
	p.Blob = schemas.Label(v.form.field("blob"))
	p.Step = int(v.form.number("step"))
	p.Before = v.form.field("side") == "Before"
	v.sendImage(get(v.read, v.read.api.ReadVersion, flows.ScopeOf(task), p))
}

// sendImage sends only the kinds of image that cannot hold a script.
func (v *visit) sendImage(content []byte) {
	kind := picture.TypeOf(content)
	if v.err != nil || kind == "" {
		http.Error(v.w, "There is no such picture.", http.StatusNotFound)
		return
	}
	v.w.Header().Set("Content-Type", kind)
	_, _ = v.w.Write(content) // the browser may have left
}

// side is a picture before or after a change.
type side struct{ Name, Path string }

var pictureEndings = []string{".png", ".jpg", ".jpeg", ".gif", ".webp"}

// sidesOf names the versions of a binary file that looks like a picture.
func sidesOf(file *gitdiff.File) (sides []side) {
	add := func(name, file, blob string) {
		if slices.Contains(pictureEndings, strings.ToLower(path.Ext(file))) {
			query := url.Values{"side": {name}, "path": {string(schemas.PathOf(file))}, "blob": {blob}}
			sides = append(sides, side{Name: name, Path: query.Encode()})
		}
	}
	if file.IsBinary && !file.IsNew {
		add("Before", file.OldName, file.OldOIDPrefix)
	}
	if file.IsBinary && !file.IsDelete {
		add("After", file.NewName, file.NewOIDPrefix)
	}
	return sides
}

// showPictures has a diff show the pictures that it changes. Step is 0 for a result.
func (d diff) showPictures(task schemas.TaskView, step int) {
	for _, file := range d.Files {
		for _, s := range file.sides {
			s.Path = fmt.Sprintf("versions/%s?step=%d&%s", task.ID, step, s.Path)
			file.Pictures = append(file.Pictures, s)
		}
	}
}
