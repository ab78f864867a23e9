package workspace_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/sandboxtest"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestMain(m *testing.M) {
	// The developer's own git settings and ignore rules are no part of any test.
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL":   os.DevNull,
		"GIT_CONFIG_NOSYSTEM": "1",
		"XDG_CONFIG_HOME":     os.DevNull,
	} {
		if err := os.Setenv(name, value); err != nil {
			log.Fatal(err)
		}
	}
	goleak.VerifyTestMain(m)
}

// failer is what *testing.T and *rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// fixture is a seeded workspace, and the user's checkout that it came from.
type fixture struct {
	*workspace.Workspace
	t                *testing.T
	host             *sandbox.Host
	store            *workspace.Store
	root, checkout   string
	source           workspace.Source
	seeded, storeDir string
	notes            []string
}

// seed commits what script leaves in a new repository, and seeds a workspace from it.
func seed(t *testing.T, script string) *fixture {
	t.Helper()
	f := unseeded(t)
	f.onHost(t, "git init -q -b main\n"+script+"\ngit add -A && git commit -q --allow-empty -m base")
	f.seedFromCheckout()
	return f
}

func unseeded(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{t: t, host: sandboxtest.Host(t), root: t.TempDir(), checkout: t.TempDir()}
	check(t, os.Chmod(f.root, 0o700))
	f.storeDir = filepath.Join(f.root, "store")
	f.reopen()
	t.Cleanup(func() { check(t, f.Remove()) })
	return f
}

// reopen does what a restart of the daemon does.
func (f *fixture) reopen() {
	var err error
	f.store, err = workspace.OpenStore(f.storeDir)
	check(f.t, err)
	f.Workspace = workspace.Open(filepath.Join(f.root, "workspace"), f.store, f.host)
}

// seedFromCheckout takes the checkout's HEAD as `mosaic run` does.
func (f *fixture) seedFromCheckout(layers ...workspace.Layer) (conflicts []string) {
	f.t.Helper()
	return f.seedFor(f.t, layers...)
}

func (f *fixture) seedFor(t failer, layers ...workspace.Layer) (conflicts []string) {
	t.Helper()
	f.source = f.sourceOf(t, "HEAD")
	var err error
	f.seeded, conflicts, err = f.Seed(f.t.Context(), f.source, layers...)
	check(t, err)
	return conflicts
}

func (f *fixture) sourceOf(t failer, ref string) workspace.Source {
	t.Helper()
	described, err := checkout.Checkout{Root: f.checkout}.Sources().Of(f.t.Context(), ref)
	check(t, err)
	f.notes = described.Notes
	var uploads []workspace.Content
	_, err = described.Seed(f.t.Context(), checkout.Staging(func(r io.Reader) (schemas.Upload, error) {
		content, err := io.ReadAll(r)
		uploads = append(uploads, contentOf(content))
		return schemas.Upload{}, err
	}))
	check(t, err)
	source := workspace.Source{
		Bundle: uploads[0], Supplement: uploads[1], Commit: string(described.Commit),
		Branch: "mosaic/task", AuthorName: "The Agent", AuthorEmail: "agent@example.test",
	}
	for _, cut := range described.Shallow {
		source.Shallow = append(source.Shallow, string(cut))
	}
	return source
}

func contentOf(content []byte) workspace.Content {
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
}

func bytesOf(t failer, content workspace.Content) []byte {
	t.Helper()
	reader, err := content()
	check(t, err)
	defer reader.Close()
	all, err := io.ReadAll(reader)
	check(t, err)
	return all
}

// onHost runs a script in the user's checkout.
func (f *fixture) onHost(t failer, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-euc", script, "sh"}, args...)...)
	cmd.Dir = f.checkout
	cmd.Env = []string{
		"PATH=/usr/local/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=u", "GIT_COMMITTER_NAME=u",
		"GIT_AUTHOR_EMAIL=u@example.test", "GIT_COMMITTER_EMAIL=u@example.test",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=protocol.file.allow", "GIT_CONFIG_VALUE_0=always",
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// run runs a script as an agent's command.
func (f *fixture) run(script string) string {
	f.t.Helper()
	return f.runIn(f.Workspace, script)
}

func (f *fixture) runIn(w *workspace.Workspace, script string) string {
	f.t.Helper()
	var output bytes.Buffer
	exit, err := f.host.Run(f.t.Context(), sandbox.Spec{
		Argv:   []string{"sh", "-euc", script},
		Env:    []string{"HOME=" + sandbox.HomePath},
		Dir:    sandbox.WorkspacePath,
		System: true,
		Mounts: []sandbox.Mount{
			{Source: w.Files(), Target: sandbox.WorkspacePath, Writable: true},
			{Source: w.Home(), Target: sandbox.HomePath, Writable: true},
		},
		Stdout: &output,
		Stderr: &output,
	})
	if err != nil || exit.Code != 0 {
		f.t.Fatalf("%s: %+v, %v\n%s", script, exit, err, &output)
	}
	return strings.TrimSpace(output.String())
}

func (f *fixture) snapshot() string {
	f.t.Helper()
	snapshot, err := f.Snapshots.Take(f.t.Context())
	check(f.t, err)
	return snapshot
}

// changes returns "kind path" for each change.
func (f *fixture) changes(from, to string) (lines []string) {
	f.t.Helper()
	changes, err := f.store.Changes(from, to)
	check(f.t, err)
	for _, change := range changes {
		lines = append(lines, change.Kind+" "+change.Path)
	}
	return lines
}

func (f *fixture) path(name string) string { return filepath.Join(f.Files(), name) }

// describe lists a tree, without its top-level .git, by means that owe nothing to the package.
func describe(t failer, root string) []string {
	t.Helper()
	found := map[string]string{}
	var walk func(dir string)
	walk = func(dir string) {
		entries, err := os.ReadDir(filepath.Join(root, dir))
		check(t, err)
		for _, entry := range entries {
			name := filepath.Join(dir, entry.Name())
			path := filepath.Join(root, name)
			info, err := entry.Info()
			check(t, err)
			if name == ".git" {
				continue
			}
			detail, _ := os.Readlink(path)
			if info.Mode()&fs.ModeSymlink == 0 {
				check(t, os.Chmod(path, 0o700))
				if info.IsDir() {
					walk(name)
				} else if info.Mode().IsRegular() {
					content, err := os.ReadFile(path)
					check(t, err)
					detail = digest(string(content))
				}
				check(t, os.Chmod(path, info.Mode()))
			}
			found[name] = fmt.Sprintf("%q %v %s", name, info.Mode(), detail)
		}
	}
	walk("")
	return slices.Sorted(maps.Values(found))
}

func digest(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T comparable](t failer, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func same[T comparable](t failer, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}
