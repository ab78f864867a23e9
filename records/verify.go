package records

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/mosaic-agents/mosaic/records/chain"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Verify checks the chain, every artifact, and that replaying the entries gives the stored projections.
// If head is set, the chain must contain it. A fault is in the result; an error means no verdict.
func (j *Journal) Verify(ctx context.Context, head schemas.Digest) (verdict schemas.Verified, err error) {
	dir, err := os.MkdirTemp(filepath.Join(j.dir, "staging"), "verify")
	if err != nil {
		return verdict, err
	}
	defer os.RemoveAll(dir)
	replica, err := Open(ctx, dir, j.host)
	if err != nil {
		return verdict, err
	}
	defer replica.Close()

	err = j.Read(ctx, func(v *View) error {
		return replica.Write(ctx, Supervisor, func(tx *Tx) error {
			found, checked := head == "", map[schemas.Digest]bool{}
			err := v.replay(ctx, tx.View, func(entry schemas.Entry) error {
				verdict.Entries, verdict.Head, found = entry.Seq, entry.Hash, found || entry.Hash == head
				for _, ref := range entry.Artifacts {
					if !checked[ref.Digest] && !v.intact(ref) {
						return fmt.Errorf("names the %s %s, which is missing or altered", ref.Kind, ref.Digest)
					}
					checked[ref.Digest] = true
				}
				return nil
			})
			verdict.Artifacts = int64(len(checked))
			if fault, ok := errors.AsType[*chain.Break](err); ok {
				verdict.Seq, verdict.Problem = fault.Seq, fault.Error()
			} else if err != nil {
				return err
			} else if !found {
				verdict.Problem = fmt.Sprintf("no entry has the hash %s: the journal was cut short or rewritten", head)
			} else if kind := differing(v, tx.View); kind != "" {
				verdict.Problem = fmt.Sprintf("the %s projection differs from the entries, which are sound; stop the daemon and run `mosaicd rebuild`", kind)
			}
			return nil
		})
	})
	verdict.Intact = err == nil && verdict.Problem == ""
	return verdict, err
}

// Rebuild derives the projections from the entries anew. If the chain is broken, nothing changes.
func (j *Journal) Rebuild(ctx context.Context) error {
	return j.Write(ctx, Supervisor, func(tx *Tx) error {
		tx.exec(`DELETE FROM projections`)
		return tx.replay(ctx, tx.View, func(schemas.Entry) error { return nil })
	})
}

// replay verifies v's entries in order and projects them into another view. A fault is a *chain.Break.
func (v *View) replay(ctx context.Context, into *View, visit func(schemas.Entry) error) error {
	type storedRow struct{ index, entry string }
	verifier := chain.NewVerifier(v.journal.epoch)
	for ctx.Err() == nil {
		var page []storedRow
		var r storedRow
		v.each(`SELECT seq || ' ' || id || ' ' || type || ' ' || project || ' ' || workspace || ' ' || execution || ' ' || command, entry
			FROM entries WHERE seq > $1 ORDER BY seq LIMIT 500`, []any{verifier.Seq}, []any{&r.index, &r.entry}, func() { page = append(page, r) })
		if len(page) == 0 {
			return nil
		}
		for _, r := range page {
			e, err := verifier.Next([]byte(r.entry))
			if err != nil {
				return err
			}
			if r.index != join(e.Seq, e.ID, e.Type, e.Scope.ProjectID, e.Scope.WorkspaceID, e.ExecutionID, e.CommandID) {
				err = errors.New("is indexed as something else")
			} else if err = into.project(e); err != nil {
				err = fmt.Errorf("contradicts the entries before it: %w", err)
			} else {
				err = visit(e)
			}
			if err != nil {
				return &chain.Break{Seq: e.Seq, Problem: err.Error()}
			}
		}
	}
	return ctx.Err()
}

func (v *View) intact(ref schemas.ArtifactRef) bool {
	if inline(ref) {
		var content []byte
		v.each(`SELECT content FROM blobs WHERE digest = $1`, []any{ref.Digest}, []any{&content}, func() {})
		return schemas.DigestOf(content) == ref.Digest
	}
	file, err := os.Open(v.journal.ArtifactPath(ref.Digest))
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && schemas.DigestFromSum(hash.Sum(nil)) == ref.Digest
}

// differing names a kind of projection that is not the same in both views, or "".
func differing(a, b *View) string {
	sums := map[string][2]schemas.Digest{}
	for i, v := range []*View{a, b} {
		var kind, content string
		v.each(`SELECT kind, name || ' ' || id || ' ' || seq || ' ' || project || ' ' || workspace || ' ' || parent || ' ' || unsettled || ' ' || state
			FROM projections ORDER BY kind, name`, nil, []any{&kind, &content}, func() {
			sum := sums[kind]
			sum[i] = schemas.DigestOf([]byte(string(sum[i]) + content))
			sums[kind] = sum
		})
	}
	for kind, sum := range sums {
		if sum[0] != sum[1] {
			return kind
		}
	}
	return ""
}
