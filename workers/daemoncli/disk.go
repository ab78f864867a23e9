package daemoncli

import (
	"fmt"
	"path/filepath"

	"github.com/mosaic-agents/mosaic/internal/basics/diskroom"
	"github.com/mosaic-agents/mosaic/internal/config/home"
)

// probeDisk says how much room the data root has, and fails if that keeps runs waiting.
func probeDisk(h home.Home, reserve int64) (string, error) {
	free := h.FreeBytes()
	for free < 0 && h.Data != filepath.Dir(h.Data) { // it is not made yet
		h.Data = filepath.Dir(h.Data)
		free = h.FreeBytes()
	}
	if needed := max(reserve, diskroom.Least); free >= 0 && free < needed {
		const text = "the disk of %s is full: %d MB are free, and work needs %d MB; " +
			"delete other files there, or free finished workspaces with `mosaic prune`"
		return "", fmt.Errorf(text, h.Data, free>>20, needed>>20)
	}
	const text = "%d MB are free, and commands are stopped before the last %d MB"
	return fmt.Sprintf(text, max(free, 0)>>20, reserve>>20), nil
}
