package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// node is a Node that is new enough for Pi. It is also the content of a receipt.
type node struct {
	Path      string   `json:"path"`
	Version   string   `json:"version"`
	Libraries []string `json:"libraries"`
	Stamp     string   `json:"stamp"`
}

const nodeProbe = `JSON.stringify({
	path: process.execPath,
	version: process.versions.node,
	libraries: process.report.getReport().sharedObjects,
})`

// probeNode asks a Node about itself, which also sees through shims.
func probeNode(ctx context.Context, program string) (node, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "-p", nodeProbe)
	cmd.Dir = "/" // a shim would pick its version by the caller's folder
	output, err := cmd.Output()
	if err != nil {
		return node{}, fmt.Errorf("%s does not run: %w", program, err)
	}
	var n node
	if err := json.Unmarshal(output, &n); err != nil {
		return node{}, fmt.Errorf("%s does not answer as Node does: %w", program, err)
	}
	if !newEnough(n.Version) {
		return node{}, fmt.Errorf("%s is version %s", program, n.Version)
	}
	var dirs []string
	for _, library := range n.Libraries {
		if filepath.IsAbs(library) {
			dirs = append(dirs, filepath.Dir(library))
		}
	}
	slices.Sort(dirs)
	n.Libraries = slices.Compact(dirs)
	n.Stamp = stamp(n.Path)
	return n, nil
}

func newEnough(version string) bool {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	return err == nil && (major > 22 || major == 22 && minor >= 19)
}

// stamp changes when the file at path is replaced or removed.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return "absent"
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// chooseNode returns a Node and its npm: the system's if they will do, else
// conda-forge's.
func (in *installer) chooseNode(ctx context.Context) (n node, npm string, err error) {
	n, npm, unfit := systemNode(ctx)
	if unfit == nil {
		return n, npm, nil
	}
	prefix := filepath.Join(in.cacheDir, "node")
	program, npm := filepath.Join(prefix, "bin", "node"), filepath.Join(prefix, "bin", "npm")
	if _, err := os.Stat(filepath.Join(prefix, receiptName)); err == nil {
		if n, err := probeNode(ctx, program); err == nil {
			return n, npm, in.giveSnapshot(ctx, n.Path)
		}
	}
	if ctx.Err() != nil {
		return node{}, "", ctx.Err()
	}
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return node{}, "", fmt.Errorf("the engine needs Node 22.19 or later with npm, but %w.\n"+
			"Install Node from https://nodejs.org/en/download, or put micromamba "+
			"(https://mamba.readthedocs.io) on PATH to have Mosaic fetch one; then run `mosaic setup`", unfit)
	}
	fmt.Fprintf(in.progress, "Installing Node from conda-forge in %s, because %v\n", prefix, unfit)
	if err := in.fetchNode(ctx, micromamba, prefix); err != nil {
		const fix = "Check that conda-forge is reachable, or install Node 22.19 or later yourself; " +
			"then run `mosaic setup`"
		return node{}, "", fmt.Errorf("install Node: %w\n%s", err, fix)
	}
	n, err = probeNode(ctx, program)
	if err != nil {
		return node{}, "", fmt.Errorf("conda-forge's Node will not do: %w; install Node 22.19 or later yourself", err)
	}
	if err := in.giveSnapshot(ctx, n.Path); err != nil {
		return node{}, "", err
	}
	return n, npm, seal(prefix, n)
}

func systemNode(ctx context.Context) (n node, npm string, err error) {
	program, err := exec.LookPath("node")
	if err != nil {
		return node{}, "", errors.New("there is no node on PATH")
	}
	n, err = probeNode(ctx, program)
	if err != nil {
		return node{}, "", err
	}
	for _, candidate := range []string{filepath.Join(filepath.Dir(n.Path), "npm"), "npm"} {
		if npm, err := exec.LookPath(candidate); err == nil {
			return n, npm, nil
		}
	}
	return node{}, "", fmt.Errorf("%s has no npm", program)
}

func (in *installer) fetchNode(ctx context.Context, micromamba, prefix string) error {
	if err := errors.Join(emptyDir(prefix), os.Remove(prefix)); err != nil {
		return err
	}
	// The files are copied, not linked, out of a package cache of our own: their
	// modes are about to change, and the user's environments must not notice.
	root := filepath.Join(in.cacheDir, "micromamba")
	defer os.RemoveAll(root)
	return in.run(ctx, in.cacheDir, os.Environ(), micromamba, "create", "--yes", "--quiet", "--always-copy",
		"--root-prefix", root, "--prefix", prefix, "--override-channels", "--channel", "conda-forge", "nodejs=24")
}
