package cli

import (
	"errors"
	"io"
	"os"
	"sync/atomic"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
)

// upload sends what write produces. If the daemon dies meanwhile, write is called again, and must start over.
// An upload that has arrived outlasts a restart.
func (a *app) upload(write func(io.Writer) error) (schemas.Upload, error) {
	return persevere(a, func() (schemas.Upload, error) {
		if _, err := a.status(); err != nil {
			return schemas.Upload{}, err
		}
		defer a.busy("Sending the files to the daemon")()
		return reach(a, func(c *client.Client) (schemas.Upload, error) { return a.uploadOnce(c, write) })
	})
}

func (a *app) uploadOnce(c *client.Client, write func(io.Writer) error) (schemas.Upload, error) {
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(writer)
		written <- err
		writer.CloseWithError(err)
	}()
	content := &watchedReader{PipeReader: reader}
	upload, err := c.Upload(a.ctx, content)
	// What write returns after this is only its complaint that nobody reads.
	unproduced := content.failed.Load()
	reader.Close()
	if !errors.Is(err, client.ErrLost) && !errors.Is(err, client.ErrNoDaemon) {
		return upload, err
	}
	// This write must be over before the next begins.
	if writeErr := <-written; unproduced {
		return upload, writeErr
	}
	return upload, err
}

// watchedReader notes a failure of its source, which otherwise looks like a lost connection.
// The transport closes it to end a read that waits for input.
type watchedReader struct {
	*io.PipeReader
	failed atomic.Bool
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.PipeReader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrClosedPipe) {
		r.failed.Store(true)
	}
	return n, err
}

// uploadStream uploads what can be read only once, by way of a file with no name.
func (a *app) uploadStream(stream io.Reader) (schemas.Upload, error) {
	spool, err := os.CreateTemp("", "mosaic-upload")
	if err != nil {
		return schemas.Upload{}, err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil {
		return schemas.Upload{}, err
	}
	return a.upload(func(w io.Writer) error {
		if _, err := spool.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if _, err := io.Copy(w, spool); err != nil {
			return err
		}
		_, err := io.Copy(w, io.TeeReader(stream, spool))
		return err
	})
}
