package records

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// CopyTo writes a consistent SQLite copy of the journal into dir, without holding up writers. Large
// artifacts come too, unless they are files already.
func (j *Journal) CopyTo(ctx context.Context, dir string) error {
	if !j.Shared() {
		return j.vacuumInto(ctx, filepath.Join(dir, File))
	}
	to, err := Open(ctx, dir, j.host)
	if err != nil {
		return err
	}
	return errors.Join(j.copyInto(ctx, to), to.Close(), os.Remove(filepath.Join(dir, "staging")))
}

// MoveTo verifies the journal, copies it to an empty database on a server in one transaction, and verifies
// the copy. If that is there already, it is only verified. The original is not changed.
func (j *Journal) MoveTo(ctx context.Context, at Server) (schemas.Verified, error) {
	original, err := j.Verify(ctx, "")
	if err != nil {
		return original, err
	} else if !original.Intact {
		return original, fmt.Errorf("the journal is not sound, so nothing was moved: %s", original.Problem)
	}
	to, err := connect(ctx, at, j.dir, j.host)
	if err != nil {
		return original, err
	}
	defer to.Close()
	if err := j.copyInto(ctx, to); err != nil {
		return original, err
	}
	to.epoch = j.epoch
	copied, err := to.Verify(ctx, original.Head)
	if err == nil && copied != original {
		const text = "the copy differs from the journal, which is still in use (%s); drop the database and try again"
		err = fmt.Errorf(text, copied.Problem)
	}
	return copied, err
}

func (j *Journal) copyInto(ctx context.Context, to *Journal) error {
	return j.Read(ctx, func(v *View) error {
		return to.Write(ctx, Supervisor, func(tx *Tx) error {
			if there := tx.Entries.Head(); there.Hash == v.Entries.Head().Hash {
				return nil
			} else if there.Seq > 0 {
				return errors.New("the database holds another journal, and two cannot be merged; name an empty one")
			}
			tx.exec(`DELETE FROM meta`)
			for _, table := range []struct {
				name    string
				columns int
			}{{"meta", 2}, {"entries", 9}, {"blobs", 2}, {"projections", 9}, {"outbox", 5}} {
				copyTable(v, tx.View, table.name, table.columns)
			}
			copied := map[schemas.Digest]bool{}
			query := `SELECT state FROM projections WHERE kind = $1`
			for _, a := range documents[schemas.Artifact](v, query, string(artifacts)) {
				ref := a.ArtifactRef
				if !inline(ref) && !copied[ref.Digest] && !v.Artifacts.IsPruned(ref) && ctx.Err() == nil {
					copied[ref.Digest] = true
					copyLarge(v, tx.View, ref)
				}
			}
			return errors.Join(v.err, ctx.Err())
		})
	})
}

func copyTable(from, to *View, name string, columns int) {
	row, dest := make([]any, columns), make([]any, columns)
	for i := range row {
		dest[i] = &row[i]
	}
	var batch []any
	flush := func() {
		slots := make([]string, len(batch))
		for i := range slots {
			slots[i] = "$" + strconv.Itoa(i+1)
		}
		var rows []string
		for row := range slices.Chunk(slots, columns) {
			rows = append(rows, "("+strings.Join(row, ", ")+")")
		}
		if len(rows) > 0 {
			to.exec("INSERT INTO "+name+" VALUES "+strings.Join(rows, ", "), batch...)
		}
		batch = nil
	}
	from.each("SELECT * FROM "+name, nil, dest, func() {
		batch = append(batch, row...)
		if len(batch) == 100*columns {
			flush()
		}
	})
	flush()
}

// copyLarge goes between a file and chunks, in either direction.
func copyLarge(from, to *View, ref schemas.ArtifactRef) {
	if from.journal.Shared() {
		to.check(to.journal.files.keep(ref, func(w io.Writer) error { return from.Artifacts.copyOut(w, ref) }))
	} else if file, _, err := from.journal.files.open(from.journal.files.artifactPath(ref.Digest), ref.Digest); from.check(err) {
		defer file.Close()
		to.Artifacts.putLarge(ref, file)
	}
}
