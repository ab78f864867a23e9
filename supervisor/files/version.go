package files

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // git names content by it
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Version gives the latest content that a file had in some editions, and whose ID in git starts with blob.
func (h History) Version(ctx context.Context, editions []Edition, path schemas.Path, blob string) ([]byte, error) {
	tried := map[workspace.Version]bool{}
	for _, edition := range slices.Backward(editions) {
		version, err := h.store.Version(string(edition.Snapshot), path.Name())
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, pastRefusal(err)
		}
		if tried[version] || !version.Exists() || !version.Stored || version.Size > maxTextBytes {
			continue
		}
		tried[version] = true
		content, err := h.store.Content(version)
		if err != nil || isBlob(content, blob) {
			return content, pastRefusal(err)
		}
	}
	const text = "no such version of %s is kept, or it has over %d MiB"
	return nil, schemas.Refuse(schemas.ReasonMissingState, text, path, maxTextBytes>>20)
}

func isBlob(content []byte, id string) bool {
	object := append(fmt.Appendf(nil, "blob %d\x00", len(content)), content...)
	return strings.HasPrefix(fmt.Sprintf("%x", sha1.Sum(object)), id) || //nolint:gosec // as above
		strings.HasPrefix(fmt.Sprintf("%x", sha256.Sum256(object)), id)
}
