package home

import (
	"errors"
	"io/fs"
	"os"

	"github.com/mosaic-agents/mosaic/schemas"
)

// ForgeKey is the name under which a forge's token is kept beside the accounts' keys.
func ForgeKey(forge schemas.ID) schemas.ID { return "forge." + forge }

// RemoveKey deletes a key, if it is there.
func (h Home) RemoveKey(name schemas.ID) error {
	if err := os.Remove(h.keyFile(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
