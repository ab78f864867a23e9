package broker

import (
	"cmp"
	"context"
	"io"
	"math"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/internal/formats/patchfile"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	workfiles "github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

// newUnstored is content that a request will store if it is admitted, and may read before then.
type unstored struct {
	journal *records.Journal
	owner   schemas.Actor
	bodies  map[schemas.ArtifactRef]schemas.Body
}

func newUnstored(req *access.Request, journal *records.Journal) unstored {
	return unstored{journal, req.Actor, map[schemas.ArtifactRef]schemas.Body{}}
}

// add returns the reference that a body will have, or nil if there is none.
func (u unstored) add(kind schemas.ArtifactKind, body *schemas.Body) (*schemas.ArtifactRef, error) {
	if body == nil {
		return nil, nil
	}
	ref, err := u.journal.Uploads.RefOf(u.owner, kind, *body)
	u.bodies[ref] = *body
	return &ref, err
}

func (u unstored) addContent(kind schemas.ArtifactKind, content workfiles.Content) (*schemas.ArtifactRef, error) {
	if content == nil {
		return nil, nil
	}
	reader, err := content()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	body, err := u.journal.Uploads.BodyOf(u.owner, reader)
	if err != nil {
		return nil, err
	}
	return u.add(kind, &body)
}

// addSeed gives a workspace the source that a seed carries. If that has no ignored files, those from before stay.
func (u unstored) addSeed(seed schemas.Seed, to *schemas.Workspace) error {
	bundle, noBundle := u.add(schemas.ArtifactSourceBundle, &seed.Bundle)
	extra, noExtra := u.add(schemas.ArtifactSupplement, seed.Supplement)
	local, noLocal := u.add(schemas.ArtifactLocalFiles, seed.Local)
	to.Source = &schemas.Source{Origin: seed.Origin, BundleRef: *bundle, SupplementRef: extra}
	to.LocalRef = cmp.Or(local, to.LocalRef)
	if err := cmp.Or(noBundle, noExtra, noLocal); err != nil || local == nil {
		return err
	}
	content, err := u.journal.Uploads.ReadBody(u.owner, *seed.Local, 2*schemas.MaxLocalBytes)
	return cmp.Or(err, checkLocalFiles(content))
}

// open streams one of the bodies, or else an artifact of the journal.
func (u unstored) open(ctx context.Context, ref schemas.ArtifactRef) (io.ReadCloser, error) {
	if body, held := u.bodies[ref]; held {
		return u.journal.Uploads.OpenBody(u.owner, body)
	}
	return u.journal.Open(ctx, ref)
}

// store has the next entry publish all the bodies.
func (u unstored) store(tx *records.Tx) error {
	for ref, body := range u.bodies {
		if _, err := tx.Artifacts.PutBody(ref.Kind, body, math.MaxInt64); err != nil {
			return err
		}
	}
	return nil
}

// frozen is a workspace's files as git would commit them.
type frozen struct {
	unstored
	storageID schemas.ID
	snapshot  schemas.Digest

	gitTree    schemas.GitObject
	patchRef   schemas.ArtifactRef
	objectsRef *schemas.ArtifactRef
	files      []workfiles.Stat
	forced     []string
	// marked lists the files that still have the markers of the workspace's conflicts.
	marked []string
	// rust has the patch's parts for Rust sources, whose tests lie among their code.
	rust  []byte
	tests *policy.TestReader
}

// freeze takes no place in the lease. Its outcome counts only if, at the admission, the files are undisturbed.
func freeze(
	ctx context.Context, req *access.Request, journal *records.Journal, workspaces *files.Workspaces,
) (f frozen, err error) {
	f.unstored = newUnstored(req, journal)
	working, storageID, err := workspaces.Open(ctx, req.Scope)
	if err != nil {
		return f, err
	}
	f.storageID = storageID
	if f.snapshot, err = settledSnapshot(ctx, req, journal, storageID); err != nil {
		return f, err
	}
	submission, failure := working.Results.Freeze(ctx, string(f.snapshot))
	defer submission.Discard()
	conflicts, err := records.Get(ctx, journal, func(v *records.View) ([]string, error) {
		return v.Workspaces.Conflicts(req.Scope), f.undisturbed(v)
	})
	if err := cmp.Or(err, files.Refusal(failure)); err != nil {
		return f, err
	}
	f.gitTree = schemas.GitObject(submission.Tree)
	f.files = submission.Files
	f.forced = submission.Forced
	f.tests = policy.NewTestReader(kindsOf(submission.Own))
	patchRef, err := f.addContent(schemas.ArtifactPatch, submission.Patch)
	if err != nil {
		return f, err
	}
	f.patchRef = *patchRef
	if f.objectsRef, err = f.addContent(schemas.ArtifactLFSObjects, submission.Objects); err != nil {
		return f, err
	}
	return f, f.read(submission.Patch, conflicts)
}

// kindsOf says what happens to each path, with a rename as a deletion and a creation.
func kindsOf(changed []workfiles.Stat) map[string]schemas.ChangeKind {
	kinds := map[string]schemas.ChangeKind{}
	for _, file := range changed {
		kinds[file.Path] = schemas.ChangeKind(file.Kind)
		if file.OldPath != "" {
			kinds[file.Path] = schemas.Created
			kinds[file.OldPath] = cmp.Or(kinds[file.OldPath], schemas.Deleted)
		}
	}
	return kinds
}

// maxRustBytes bounds what is kept of a patch to look for removed tests.
const maxRustBytes = 16 << 20

func (f *frozen) read(content workfiles.Content, conflicts []string) error {
	patch, err := content()
	if err != nil {
		return err
	}
	defer patch.Close()
	return patchfile.Each(patch, func(part []byte) bool {
		if file := markedIn(part, conflicts); file != "" {
			f.marked = append(f.marked, file)
		}
		f.tests.Read(part)
		if before, _ := patchfile.Names(part); strings.HasSuffix(before, ".rs") && len(f.rust) < maxRustBytes {
			f.rust = append(f.rust, part...)
		}
		return true
	})
}

// undisturbed refuses if a writer has come near the files since they were frozen.
func (f frozen) undisturbed(v *records.View) error {
	storage := v.Storages.OrZero(f.storageID)
	if storage.Snapshot != f.snapshot || len(v.Storages.Ahead(f.storageID, "", false)) > 0 {
		const text = "the workspace changed while git read it; try again when its commands have ended"
		return schemas.Refuse(schemas.ReasonStaleRevision, text)
	}
	return nil
}

// withFrozen admits a request that rests on the workspace's files as git would commit them.
func withFrozen(ctx context.Context, c *call, write func(*records.Tx, frozen) (any, error)) (any, error) {
	var f frozen
	if !c.Replayed {
		var err error
		if f, err = freeze(ctx, c.Request, c.Journal, c.Supervisor.Workspaces); err != nil {
			return nil, err
		}
	}
	return c.admit(ctx, func(tx *records.Tx) (any, error) {
		if err := cmp.Or(f.undisturbed(tx.View), f.store(tx)); err != nil {
			return nil, err
		}
		return write(tx, f)
	})
}

// settledSnapshot waits until no writer holds or awaits a storage's lease, and returns its snapshot.
func settledSnapshot(
	ctx context.Context, req *access.Request, journal *records.Journal, id schemas.ID,
) (schemas.Digest, error) {
	if err := files.AwaitLease(ctx, journal, req.Scope, id, "", false); err != nil {
		return "", err
	}
	return records.Get(ctx, journal, func(v *records.View) (schemas.Digest, error) {
		storage := v.Storages.OrZero(id)
		return storage.Snapshot, nil
	})
}
