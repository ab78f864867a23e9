package records

import (
	"bytes"
	"context"
	"io"
	"math"

	"github.com/mosaic-agents/mosaic/schemas"
)

// A Parcel takes an upload to another host of a shared journal.
type Parcel struct {
	schemas.Upload
	// Content is empty for a large upload, which goes through the journal's chunks.
	Content []byte `json:"content,omitzero"`
}

// Pack makes a parcel of an upload that this host has for its owner.
func (u Uploads) Pack(owner schemas.Actor, digest schemas.Digest) (Parcel, error) {
	path, size, err := u.staged(owner, digest, math.MaxInt64)
	if err != nil {
		return Parcel{}, err
	}
	parcel := Parcel{Upload: schemas.Upload{Staged: digest, Bytes: size}}
	if size <= inlineBytes {
		parcel.Content, err = u.journal.files.read(path, digest)
		return parcel, err
	}
	content, _, err := u.journal.files.open(path, digest)
	if err != nil {
		return parcel, err
	}
	defer content.Close()
	return parcel, share(u.journal.reader, parcel.ref(), content) // a prune may have taken its chunks since the upload
}

// Unpack stages a parcel here, as if its owner had uploaded it to this host.
func (u Uploads) Unpack(ctx context.Context, owner schemas.Actor, parcel Parcel) error {
	var content io.Reader = bytes.NewReader(parcel.Content)
	if parcel.Bytes > inlineBytes {
		from, to := io.Pipe()
		defer from.Close()
		go func() {
			to.CloseWithError(u.journal.Read(ctx, func(v *View) error { return v.Artifacts.copyOut(to, parcel.ref()) }))
		}()
		content = from
	}
	upload, err := u.Stage(owner, content)
	if err == nil && upload != parcel.Upload {
		const text = "the upload %s was pruned on its way to another host; upload it again"
		return schemas.Refuse(schemas.ReasonMissingState, text, parcel.Staged)
	}
	return err
}

func (p Parcel) ref() schemas.ArtifactRef {
	return schemas.ArtifactRef{Digest: p.Staged, Bytes: p.Bytes}
}
