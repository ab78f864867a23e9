package console

import (
	"cmp"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// maxUpload bounds a form that has files.
const maxUpload = 64 << 20

// attachments stages the files that a form has.
func (v *visit) attachments() (files []schemas.Attach) {
	chosen := cmp.Or(v.r.MultipartForm, &multipart.Form{}).File["attach"]
	if len(chosen) > schemas.MaxAttachments {
		v.fail(invalid("attach %d files at most; put them in an archive", schemas.MaxAttachments))
		return nil
	}
	for _, file := range chosen {
		if file.Size > schemas.MaxAttachmentBytes {
			v.fail(invalid("%s is over the %d MiB that an attachment may have", file.Filename, schemas.MaxAttachmentBytes>>20))
			return nil
		}
		upload, err := v.stage(file)
		v.fail(err)
		name := schemas.Label(inert.Valid(file.Filename))
		files = append(files, schemas.Attach{Name: name, Content: schemas.Body{Staged: upload.Staged}})
	}
	return files
}

func (v *visit) stage(file *multipart.FileHeader) (schemas.Upload, error) {
	content, err := file.Open()
	if err != nil {
		return schemas.Upload{}, err
	}
	defer content.Close()
	return v.console.Broker.Journal.Uploads.Stage(v.session.actor, content)
}

// readForm reads a form of either encoding.
func readForm(r *http.Request) error {
	if hasFiles(r) {
		return r.ParseMultipartForm(maxUpload)
	}
	return r.ParseForm()
}

func hasFiles(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/form-data")
}
