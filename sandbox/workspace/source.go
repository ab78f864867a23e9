package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/formats/supplement"
	"github.com/mosaic-agents/mosaic/sandbox"
)

// intake takes sources and earlier results into a new workspace's git folder.
type intake struct{ folder }

// Content opens bytes that may be too many to hold in memory.
type Content func() (io.ReadCloser, error)

// Source is a commit of the user's, with what their clone has for it.
type Source struct {
	Bundle     Content  // a git bundle that holds Commit; nil for an empty repository
	Supplement Content  // may be nil
	Commit     string   // in full
	Shallow    []string // the commits at which the bundle's history is cut
	Branch     string   // "main" if empty
	// The git identity for the agent's commits.
	AuthorName, AuthorEmail string
}

var objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// receive takes a source's objects into the git folders of a workspace that no agent has touched.
// A git folder that is new gets its settings and refs too. It returns the clone's own repository.
// The last sandbox goes on to run then, which may be empty, and its output is returned.
func (in intake) receive(
	ctx context.Context, source Source, then gitRun,
) (clone supplement.Repository, output string, err error) {
	manifest, err := in.unpack(source.Supplement)
	if err != nil {
		return clone, "", err
	}
	repositories := manifest.Repositories
	if len(repositories) == 0 {
		repositories = []supplement.Repository{{}}
	}
	repositories[0].Commit = source.Commit
	repositories[0].Shallow = source.Shallow
	last := len(repositories) - 1
	for _, repository := range repositories[:last] {
		if _, err := in.receiveOne(ctx, source, repository, gitRun{}); err != nil {
			return clone, "", err
		}
	}
	output, err = in.receiveOne(ctx, source, repositories[last], then)
	return repositories[0], output, err
}

func (in intake) receiveOne(
	ctx context.Context, source Source, repository supplement.Repository, then gitRun,
) (string, error) {
	dir := path.Join(sandbox.WorkspacePath, gitDir, repository.Dir)
	_, err := os.Lstat(filepath.Join(in.Files(), gitDir, repository.Dir, "HEAD"))
	isNew := errors.Is(err, fs.ErrNotExist)
	run := gitRun{writes: true, vars: settingsOf(source, repository)}
	run.vars["dir"] = dir
	run.vars["with_refs"] = strconv.FormatBool(isNew)
	if isNew {
		if err := in.putRules(repository); err != nil {
			return "", err
		}
		run.script = script("configure")
	}
	if source.Bundle != nil {
		for _, id := range append([]string{repository.Commit}, repository.Shallow...) {
			if !objectID.MatchString(id) {
				return "", fmt.Errorf("%q is not a full commit ID", id)
			}
		}
		run.script += script("receive")
		run.vars["bundle"] = path.Join(sandbox.WorkspacePath, gitDir, repository.BundlePath())
	}
	if source.Bundle != nil && repository.Dir == "" {
		bundle, err := source.Bundle()
		if err != nil {
			return "", err
		}
		defer bundle.Close()
		run.stdin = bundle
		run.vars["bundle"] = "/dev/stdin"
	}
	if then.script != "" {
		run.script = apart(run.script) + then.script
		maps.Copy(run.vars, then.vars)
	}
	return in.git(ctx, run)
}

func settingsOf(source Source, repository supplement.Repository) vars {
	format := "sha1"
	if len(repository.Commit) == 64 {
		format = "sha256"
	}
	return vars{
		"format":      format,
		"branch":      cmp.Or(source.Branch, "main"),
		"name":        cmp.Or(source.AuthorName, "Mosaic"),
		"email":       cmp.Or(source.AuthorEmail, "mosaic@localhost"),
		"commit":      repository.Commit,
		"shallow":     strings.Join(repository.Shallow, " "),
		"remote_head": repository.RemoteHead,
		"autocrlf":    repository.AutoCRLF,
		"eol":         repository.EOL,
		"abbrev":      strconv.Itoa(repository.Abbrev),
		"lfs":         strconv.FormatBool(repository.LFS),
		"partial":     strconv.FormatBool(repository.Partial),
	}
}

// putRules gives a repository the user's ignore rules and attributes.
func (in intake) putRules(repository supplement.Repository) error {
	for name, content := range map[string][]byte{
		"exclude":         repository.Exclude,
		"attributes":      repository.Attributes,
		"user-attributes": repository.UserAttributes,
	} {
		if len(content) == 0 {
			continue
		}
		if err := in.putInGit(path.Join(repository.Dir, "info", name), strings.NewReader(string(content))); err != nil {
			return err
		}
	}
	return nil
}

// unpack puts the bundles and LFS objects of a supplement, which may be nil, in their places.
func (in intake) unpack(content Content) (supplement.Manifest, error) {
	if content == nil {
		return supplement.Manifest{}, nil
	}
	archive, err := content()
	if err != nil {
		return supplement.Manifest{}, err
	}
	defer archive.Close()
	return supplement.Read(archive, in.putInGit)
}

// putInGit writes a file below .git for the sandbox's user. Nothing is flushed: the snapshot is what is durable.
func (in intake) putInGit(name string, content io.Reader) error {
	root, err := os.OpenRoot(in.Files())
	if err != nil {
		return err
	}
	defer root.Close()
	name = path.Join(gitDir, name)
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	err = errors.Join(err, file.Close())
	for user := in.host.User(); name != "." && err == nil; name = path.Dir(name) {
		err = root.Lchown(name, user.UID, user.GID)
	}
	return err
}
