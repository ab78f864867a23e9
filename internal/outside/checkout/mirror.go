package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
)

// Mirror is the daemon's own copy of the branches on a forge. It has no working tree and none of the user's settings,
// so no hook, filter or merge driver runs in it. All that it holds can be fetched or made again.
type Mirror struct {
	repository Checkout
	remote     Remote
	// users is the owner's clone, which is only read.
	users Checkout
}

// Remote is a repository to fetch from and push to, over HTTP.
type Remote struct {
	URL string
	// Authorization is the header's value. It reaches git in its environment, and is written nowhere.
	Authorization string
	// Proxy is the way there. With none it is reached directly, whatever git's own variables say.
	Proxy string
	// Authorities, if not nil, are the certificates to trust.
	Authorities []byte
}

// isolated keeps the user's and the system's settings from a mirror.
var isolated = []string{"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1"}

// NewMirror describes the mirror in a folder. The first fetch makes it.
func NewMirror(dir string, remote Remote, checkoutRoot string) *Mirror {
	return &Mirror{
		repository: Checkout{Root: dir, Repository: dir, env: append([]string{"GIT_DIR=" + dir}, isolated...)},
		remote:     remote,
		users:      Checkout{Root: checkoutRoot},
	}
}

func (m *Mirror) path(name string) string { return filepath.Join(m.repository.Root, name) }

// create begins anew unless the mirror is marked as whole, since git does not flush the files of a new repository.
func (m *Mirror) create(ctx context.Context) error {
	whole := m.path("mosaic-whole")
	if _, err := os.Stat(whole); err == nil {
		return nil
	}
	format, err := m.users.text(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return m.lostCheckout(err)
	}
	if err := errors.Join(os.RemoveAll(m.repository.Root), os.MkdirAll(m.repository.Root, 0o700)); err != nil {
		return err
	}
	// HEAD names no branch that is fetched, since Git LFS would read settings from that.
	_, err = m.repository.text(ctx,
		"init", "--quiet", "--bare", "--template=", "--initial-branch=mosaic-unborn", "--object-format="+format)
	if err != nil {
		return err
	}
	if err := durable.SyncFileSystem(m.repository.Root); err != nil {
		return err
	}
	return durable.WriteFile(whole, nil, 0o600)
}

func (m *Mirror) lostCheckout(err error) error {
	return fmt.Errorf("the forge's checkout cannot be read; if it has moved, run `mosaic forge add` there: %w", err)
}

// transferLimit bounds a fetch or a push. One that stalls is ended much sooner.
const transferLimit = 30 * time.Minute

// online runs git with the token. It follows no redirect, which could take that elsewhere.
func (m *Mirror) online(ctx context.Context, settings []string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, transferLimit)
	defer cancel()
	env := []string{
		"GIT_ALLOW_PROTOCOL=http:https",
		"GIT_TERMINAL_PROMPT=0",
		"GIT_ASKPASS=",
		"SSH_ASKPASS=",
		"GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=http." + m.remote.URL + ".extraHeader",
		"GIT_CONFIG_VALUE_0=Authorization: " + m.remote.Authorization,
		"GIT_CONFIG_KEY_1=http.proxy",
		"GIT_CONFIG_VALUE_1=" + m.remote.Proxy,
	}
	if m.remote.Authorities != nil {
		if err := os.WriteFile(m.path("authorities.pem"), m.remote.Authorities, 0o600); err != nil {
			return "", err
		}
		env = append(env, "GIT_SSL_CAINFO="+m.path("authorities.pem"))
	}
	settings = append(settings,
		"http.followRedirects=false", "http.lowSpeedLimit=1", "http.lowSpeedTime=120", "gc.autoDetach=false")
	return m.repository.output(ctx, invocation{args: args, env: env, settings: settings})
}

// Branches has the head of each branch, by its name.
type Branches map[string]string

// Fetch brings it up to date. The caller must see to it that no other fetch or push is under way.
func (m *Mirror) Fetch(ctx context.Context) (Branches, error) {
	if err := m.create(ctx); err != nil {
		return nil, err
	}
	_, err := m.online(ctx, nil,
		"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", m.remote.URL, "+refs/heads/*:refs/heads/*")
	if err != nil {
		if strings.Contains(err.Error(), ".lock") {
			m.removeStaleLocks()
		}
		return nil, err
	}
	refs, _, err := m.repository.TaskBranches().refs(ctx, "refs/heads/")
	branches := Branches{}
	for ref, commit := range refs {
		branches[strings.TrimPrefix(ref, "refs/heads/")] = commit
	}
	return branches, err
}

// removeStaleLocks is best effort: it clears up after a git that a power cut ended, for the next fetch.
func (m *Mirror) removeStaleLocks() {
	_ = filepath.WalkDir(m.repository.Root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".lock") {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
				_ = os.Remove(path)
			}
		}
		return nil
	})
}

// Push moves a branch on the forge forward to a commit, or makes it. It never forces.
func (m *Mirror) Push(ctx context.Context, commit, branch string) error {
	report, err := m.online(ctx, nil, "push", "--porcelain", m.remote.URL, commit+":refs/heads/"+branch)
	switch {
	case err == nil:
		return nil
	case strings.Contains(report, "\t[rejected]"):
		return ErrBranchMoved
	case strings.Contains(report, "\t[remote rejected]"):
		return &PushRefusal{Reason: remoteWords(report, err.Error())}
	}
	return err
}

// ErrBranchMoved means that someone else has pushed since the last fetch.
var ErrBranchMoved = errors.New("the branch has just moved on the forge")

// PushRefusal is a push that the forge turned down, as to a protected branch. Its reason is untrusted.
type PushRefusal struct{ Reason string }

func (r *PushRefusal) Error() string { return r.Reason }

// remoteWords picks what the forge said out of git's output.
func remoteWords(report, complaint string) string {
	var said []string
	for _, line := range strings.Split(complaint, "remote:")[1:] {
		line, _, _ = strings.Cut(line, "\n")
		said = append(said, strings.Fields(strings.TrimPrefix(strings.TrimSpace(line), "error:"))...)
	}
	if said == nil {
		_, reason, _ := strings.Cut(report, "[remote rejected] ")
		reason, _, _ = strings.Cut(reason, "\n")
		return reason
	}
	return strings.Join(said, " ")
}

// PushLFS uploads the LFS objects that a commit adds, from the user's clone.
func (m *Mirror) PushLFS(ctx context.Context, commit string) error {
	settings, err := m.users.config(ctx)
	if err != nil || !settings.hasFilter("lfs") {
		return err
	}
	store, err := m.users.lfsStore(ctx, settings)
	if err != nil {
		return err
	}
	added, err := m.repository.words(ctx,
		"rev-list", "--objects", "--no-object-names", "--filter=object:type=blob", "--filter-provided-objects",
		commit, "--not", "--branches")
	if err != nil || len(added) == 0 {
		return err
	}
	oids, _, err := m.repository.Sources().lfsObjects(ctx, store, added...)
	if err != nil || oids == nil {
		return err
	}
	only := []string{"lfs.storage=" + string(store), "lfs.locksverify=false", "remote.forge.url=" + m.remote.URL}
	_, err = m.online(ctx, only, append([]string{"lfs", "push", "--object-id", "forge"}, oids...)...)
	return err
}

// Borrow copies a commit from the user's clone, unless it is here already.
func (m *Mirror) Borrow(ctx context.Context, commit string) error {
	if _, err := m.repository.Resolve(ctx, commit); err == nil {
		return nil
	}
	err := m.repository.run(ctx, invocation{
		args:     []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", m.users.Root, commit},
		env:      []string{"GIT_ALLOW_PROTOCOL=file"},
		settings: []string{"gc.auto=0"},
	})
	if err != nil {
		return fmt.Errorf("neither the forge nor its checkout has the commit %.12s; push it: %w", commit, err)
	}
	return nil
}

// WithCheckout returns the user's clone as it would be if it had fetched all that the mirror has. A workspace is made
// from that, so that it gets the clone's ignore rules, submodules and LFS objects. Nothing is written to the clone.
func (m *Mirror) WithCheckout(ctx context.Context) (Checkout, error) {
	objects, err := m.users.gitPath(ctx, "objects")
	if err != nil {
		return Checkout{}, m.lostCheckout(err)
	}
	both := m.users
	both.quarantine = m.path("objects")
	both.env = []string{"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + objects}
	return both, nil
}
