// Package install puts the pinned Pi, and a Node that can run it, in the cache
// folder that all of a user's Mosaic homes share. It is not API.
package install

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Version is the version of Pi that the lockfile pins.
const Version = "0.84.4"

// ErrNotInstalled means that Ensure has not finished in this cache folder, or
// that what it installed can no longer run.
var ErrNotInstalled = errors.New("the engine (Pi " + Version + ") is not installed: run `mosaic setup`")

var (
	//go:embed package.json
	manifest []byte
	//go:embed package-lock.json
	lockfile []byte
)

// receiptName is the file whose presence says that an installation is
// complete. It is written last, after everything else is on disk.
const receiptName = "receipt.json"

// Installation is a complete copy of Pi and the Node that runs it.
type Installation struct {
	Node        string // the real binary, never a shim
	NodeVersion string // such as "24.1.0"
	Dir         string // holds node_modules
	Image       string // "sha256:…" over the lockfile and NodeVersion
	// Libraries are the folders from which Node loads shared libraries.
	Libraries []string
}

// Entry returns the script that starts Pi.
func (i Installation) Entry() string {
	return filepath.Join(i.packageDir("pi-coding-agent"), "dist", "bundle", "cli.js")
}

// CompileCache returns the folder of V8 code compiled at installation. It may
// be absent, or be for an earlier Node, which costs only time.
func (i Installation) CompileCache() string { return filepath.Join(i.Dir, "compile-cache") }

func (i Installation) packageDir(name string) string {
	return filepath.Join(i.Dir, "node_modules", "@earendil-works", name)
}

// Find returns the installation in cacheDir, or an error that is
// ErrNotInstalled. It runs no program unless Node has been replaced since.
func Find(cacheDir string) (Installation, error) {
	dir, err := engineDir(cacheDir)
	if err != nil {
		return Installation{}, err
	}
	receipt, err := os.ReadFile(filepath.Join(dir, receiptName))
	if errors.Is(err, os.ErrNotExist) {
		return Installation{}, ErrNotInstalled
	}
	if err != nil {
		return Installation{}, fmt.Errorf("read the engine's installation: %w", err)
	}
	var n node
	if err := json.Unmarshal(receipt, &n); err != nil {
		return Installation{}, fmt.Errorf("%w (the receipt in %s is damaged)", ErrNotInstalled, dir)
	}
	// A system upgrade must neither stop unattended runs nor go unrecorded in the image.
	if n.Stamp != stamp(n.Path) {
		if n, err = probeNode(context.Background(), n.Path); err != nil {
			return Installation{}, fmt.Errorf("%w (%w)", ErrNotInstalled, err)
		}
	}
	found := newInstallation(dir, n)
	if _, err := os.Stat(found.Entry()); err != nil {
		return Installation{}, fmt.Errorf("%w (%w)", ErrNotInstalled, err)
	}
	return found, nil
}

func newInstallation(dir string, n node) Installation {
	image := sha256.Sum256(fmt.Appendf(nil, "lockfile %x\nnode %s\n", sha256.Sum256(lockfile), n.Version))
	return Installation{
		Node: n.Path, NodeVersion: n.Version, Libraries: n.Libraries,
		Dir: dir, Image: fmt.Sprintf("sha256:%x", image),
	}
}

// engineDir is named for the lockfile, so that two versions of Mosaic can
// share a cache folder without replacing each other's running engine.
func engineDir(cacheDir string) (string, error) {
	digest := sha256.Sum256(lockfile)
	return filepath.Abs(filepath.Join(cacheDir, fmt.Sprintf("pi-%s-%x", Version, digest[:6])))
}
