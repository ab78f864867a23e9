package flags

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
)

// Attachments are files for an agent.
type Attachments struct {
	Transfers connect.Transfers

	paths []string
}

// Declare adds the flag to a command.
func (f *Attachments) Declare(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.paths, "attach", nil, "give the agent this file; a picture is shown to it (repeatable)")
}

// Upload sends the files to the daemon, once all of them are known to be fit.
func (f *Attachments) Upload(ctx context.Context) (files []schemas.Attach, err error) {
	if len(f.paths) > schemas.MaxAttachments {
		return nil, exit.Usage("--attach takes %d files at most; put them in an archive", schemas.MaxAttachments)
	}
	var contents [][]byte
	for _, path := range f.paths {
		content, err := readAttachment(path)
		if err != nil {
			return nil, err
		}
		contents = append(contents, content)
	}
	for i, content := range contents {
		upload, err := f.Transfers.UploadBytes(ctx, content)
		if err != nil {
			return nil, err
		}
		name := schemas.Label(inert.Valid(filepath.Base(f.paths[i])))
		files = append(files, schemas.Attach{Name: name, Content: schemas.Body{Staged: upload.Staged}})
	}
	return files, nil
}

func readAttachment(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, exit.Usage("--attach: %s", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, schemas.MaxAttachmentBytes+1))
	if err != nil {
		return nil, exit.Usage("--attach takes a file: %s", err)
	}
	if len(content) > schemas.MaxAttachmentBytes {
		const text = "%s is over the %d MiB that an attachment may have; attach a part of it, or compress it"
		return nil, exit.Usage(text, path, schemas.MaxAttachmentBytes>>20)
	}
	return content, nil
}
