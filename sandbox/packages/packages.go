// Package packages brings a project's dependencies from the host into a store of that project's own. It is not API.
//
// A sandbox sees the store and never the host's caches, so it can read no other project's packages. The owner's
// checkout decides what is brought, and no workspace does: an agent gains nothing by naming a package. No program of
// the checkout is run, and no link in it is followed.
//
// A store has two parts. The cache has the packages that the project names, and only grows. The other has a copy of
// what is installed in the checkout, such as node_modules, which the set-up puts into each workspace.
package packages

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"sync"

	"github.com/mosaic-agents/mosaic/internal/basics/filelock"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

// CachePath is where every command finds the cache.
const CachePath = "/packages"

// Store is the folder of one project's packages.
type Store string

// StoreOf returns a project's store in a data root.
func StoreOf(dataRoot string, project schemas.ID) Store {
	return Store(filepath.Join(dataRoot, "packages", string(project)))
}

// Cache is the folder to show at CachePath.
func (s Store) Cache() string { return filepath.Join(string(s), "cache") }

// Installed is the folder that has a copy for each entry of the policy, under the name that Name gives.
func (s Store) Installed() string { return filepath.Join(string(s), "installed") }

// Version changes whenever a restore would put other packages in place. A new copy that has no folders counts only
// if it is of other manifests, since Maven and Gradle get one after each build.
func (s Store) Version(entries []schemas.Packages) string {
	version := sha256.New()
	for _, entry := range entries {
		current := filepath.Join(s.Installed(), Name(entry), "current")
		// Not every kind has a copy, and what is missing adds nothing.
		sums, _ := os.ReadFile(filepath.Join(current, "sums"))
		roots, _ := os.ReadFile(filepath.Join(current, "roots"))
		name, _ := os.Readlink(current)
		_, notStale := os.Stat(filepath.Join(current, "stale"))
		if len(roots) == 0 {
			name = ""
		}
		fmt.Fprintf(version, "%q %q %t\n", sums, name, notStale != nil)
	}
	return fmt.Sprintf("%x", version.Sum(nil))
}

// Name names an entry's folder in Store.Installed.
func Name(entry schemas.Packages) string {
	described := fmt.Appendf(nil, "%q %q %q", entry.Dir, entry.From, entry.Into)
	return string(entry.Kind) + "-" + schemas.DigestOf(described).Hex()[:12]
}

// manager is what is known of one kind of package manager.
type manager struct {
	// patterns match the manifests: the files below the entry's folder that decide what is installed.
	patterns []string
	// locks are the files in that folder from which named picks packages out of the host's cache.
	locks []string
	named func(b *bringing, lock []byte)
	// marks returns the files on the host that an install changes. If there is none of them, nothing is installed.
	marks func(b *bringing) []string
	// outlivesMarks means that the packages lie in the host's cache alone, and so stay when the user cleans up.
	outlivesMarks bool
	// installed copies what the user has installed. It is called only when a manifest or a mark has changed.
	installed func(b *bringing, into *snapshot)
	// seeds are the folders of the cache's home that a sandbox's home gets.
	seeds []schemas.Cache
}

var managers = map[schemas.PackageKind]manager{
	schemas.PackagesGo:     golang,
	schemas.PackagesNPM:    npm,
	schemas.PackagesPNPM:   pnpm,
	schemas.PackagesYarn:   yarn,
	schemas.PackagesPython: python,
	schemas.PackagesCargo:  cargo,
	schemas.PackagesMaven:  maven,
	schemas.PackagesGradle: gradle,
	schemas.PackagesCMake:  cmake,
}

// Seeds returns the parts of the cache that go into a sandbox's home. Their sources are paths in the sandbox.
func Seeds(entries []schemas.Packages) (seeds []schemas.Cache) {
	seen := map[schemas.PackageKind]bool{}
	for _, entry := range entries {
		if seen[entry.Kind] {
			continue
		}
		seen[entry.Kind] = true
		for _, seed := range managers[entry.Kind].seeds {
			seed.From = schemas.HostPath(path.Join(CachePath, "home", string(seed.To)))
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

// Bring updates the store from a checkout. If work starts from a commit that is not checked out, other names it, and
// the packages of its lockfiles are brought too.
func (s Store) Bring(ctx context.Context, c checkout.Checkout, entries []schemas.Packages, other string) error {
	if len(entries) == 0 {
		return nil
	}
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	lock, err := filelock.Wait(ctx, filepath.Join(string(s), "lock"), func() {})
	if err != nil {
		return err
	}
	defer lock.Close()
	root, err := os.OpenRoot(c.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	from := &source{
		root:    root,
		tracked: sync.OnceValues(func() ([]string, error) { return c.Files().Tracked(ctx) }),
		ignored: sync.OnceValues(func() ([]string, error) { return c.Files().Ignored(ctx) }),
	}
	var faults []error
	for _, entry := range entries {
		b := newBringing(ctx, s, from, entry)
		if other != "" {
			b.bringNamed(func(name string) ([]byte, error) { return c.FileAt(ctx, other, name) })
		}
		b.bringNamed(root.ReadFile)
		b.bringInstalled()
		if b.err != nil {
			faults = append(faults, fmt.Errorf("bring the %s packages of %s: %w", entry.Kind, b.onHost(), b.err))
		}
	}
	return errors.Join(faults...)
}
