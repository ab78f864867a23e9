package supervisor

import (
	"github.com/mosaic-agents/mosaic/records/backup"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
)

// OpenVerifier lets a backup check the snapshots in a folder of objects.
func OpenVerifier(objects string) (backup.Verifier, error) {
	store, err := workspace.OpenStore(objects)
	if err != nil {
		return nil, err
	}
	return store.Verifier(), nil
}
