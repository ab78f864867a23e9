package install

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
)

// Node's own builds start from a snapshot, with their built-in modules compiled. conda-forge's has none, and spends a
// fifth of Pi's start on them. So the Node that Mosaic fetches is given one. It lies among that Node's libraries, where
// a sandbox sees it, and goes when that Node does.
func snapshotOf(node string) string {
	return filepath.Join(filepath.Dir(node), "..", "lib", "mosaic-startup.blob")
}

// Command returns the program and the arguments that start Pi.
func (i Installation) Command() []string {
	snapshot := snapshotOf(i.Node)
	if _, err := os.Stat(snapshot); err != nil {
		return []string{i.Node, i.Entry()}
	}
	return []string{i.Node, "--snapshot-blob", snapshot, i.Entry()}
}

// giveSnapshot makes the snapshot of a Node that has run nothing.
func (in *installer) giveSnapshot(ctx context.Context, node string) error {
	scratch, err := os.MkdirTemp("", "mosaic-node")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := os.WriteFile(filepath.Join(scratch, "empty.js"), nil, 0o600); err != nil {
		return err
	}
	err = in.run(ctx, scratch, []string{"HOME=" + scratch}, node, "--snapshot-blob", "blob", "--build-snapshot", "empty.js")
	if err != nil {
		return fmt.Errorf("make Node's startup snapshot: %w", err)
	}
	blob, err := os.ReadFile(filepath.Join(scratch, "blob"))
	if err != nil {
		return err
	}
	return durable.WriteFile(snapshotOf(node), blob, 0o644)
}
