package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
)

// EnsureVersion returns the installation of an exact version in cacheDir, making it first if
// need be and saying so on progress, which may be nil. Concurrent callers, in any process,
// install once; after an interruption the next caller starts over. A version that is not pinned
// keeps the lockfile that npm resolved when it was installed. No package's scripts are run.
func EnsureVersion(ctx context.Context, cacheDir, version string, progress io.Writer) (Installation, error) {
	if found, err := FindVersion(cacheDir, version); !errors.Is(err, ErrNotInstalled) {
		return found, err
	}
	if progress == nil {
		progress = io.Discard
	}
	r, err := locate(cacheDir, version)
	if err != nil {
		return Installation{}, err
	}
	in, err := lockCache(ctx, filepath.Dir(r.dir), progress)
	if err != nil {
		return Installation{}, err
	}
	defer in.lock.Close()
	if found, err := FindVersion(cacheDir, version); !errors.Is(err, ErrNotInstalled) {
		return found, err
	}

	n, npm, err := in.chooseNode(ctx)
	if err != nil {
		return Installation{}, err
	}
	fmt.Fprintf(progress, "Installing Pi %s in %s, with Node %s\n", version, r.dir, n.Version)
	if err := in.installPi(ctx, r, n, npm); err != nil {
		return Installation{}, fmt.Errorf("install Pi in %s: %w", r.dir, err)
	}
	if err := seal(r.dir, n); err != nil {
		return Installation{}, err
	}
	return FindVersion(cacheDir, version)
}

func (in *installer) installPi(ctx context.Context, r release, n node, npm string) error {
	i := newInstallation(r, n)
	if err := emptyDir(i.Dir); err != nil {
		return err
	}
	files := map[string][]byte{"package.json": r.manifest()}
	action := []string{"install", "--package-lock", "--omit-lockfile-registry-resolved"}
	check := "is reachable and has this version"
	if r.lockfile != nil {
		files[lockfileName] = r.lockfile
		action = []string{"ci"}
		check = "is reachable"
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(i.Dir, name), content, 0o644); err != nil {
			return err
		}
	}
	// npm finds its interpreter on PATH, where an older Node may come first.
	path := "PATH=" + filepath.Dir(i.Node) + string(os.PathListSeparator) + os.Getenv("PATH")
	downloads := filepath.Join(i.Dir, ".downloads") // so that nothing is left in the user's own cache
	args := append(action,
		"--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error", "--cache", downloads)
	err := in.run(ctx, i.Dir, append(os.Environ(), path), npm, args...)
	if err := errors.Join(err, os.RemoveAll(downloads)); err != nil {
		return fmt.Errorf(
			"%w\nCheck that the npm registry %s, then run `%s` again", err, check, setupCommand(r.version))
	}
	if _, err := os.Stat(i.Entry()); err != nil {
		return fmt.Errorf("this version has no program where Mosaic starts it (%w): use one such as %s", err, Version)
	}
	// Starting Pi once proves that it runs, and fills the compile cache.
	start := append(i.Command(), "--version")
	return in.run(ctx, i.Dir, []string{
		"HOME=" + i.Dir, "NODE_COMPILE_CACHE=" + i.CompileCache(),
		"PI_OFFLINE=1", "PI_TELEMETRY=0", "PI_SKIP_VERSION_CHECK=1",
	}, start[0], start[1:]...)
}

// emptyDir discards the receipt first: a half-removed folder must not look complete.
func emptyDir(dir string) error {
	for _, path := range []string{filepath.Join(dir, receiptName), dir} {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return os.Mkdir(dir, 0o755)
}

// seal marks dir as complete.
func seal(dir string, n node) error {
	if err := shareTree(dir); err != nil {
		return fmt.Errorf("make %s readable by the sandbox: %w", dir, err)
	}
	receipt, err := json.Marshal(n)
	if err != nil {
		return err
	}
	// One sync is far cheaper than one for each of many thousand files.
	syscall.Sync()
	return durable.WriteFile(filepath.Join(dir, receiptName), receipt, 0o644)
}

// shareTree makes a tree readable by all and writable only by its owner,
// whatever the umask was: under a root daemon the sandbox is another user.
func shareTree(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.Type()&os.ModeSymlink != 0 {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		mode := os.FileMode(0o644)
		if info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		if info.Mode().Perm() == mode {
			return nil
		}
		return os.Chmod(path, mode)
	})
}
