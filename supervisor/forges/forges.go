// Package forges keeps this host's connections to forges: for each a client that holds the token, and the mirror that
// the daemon pushes from. No sandbox sees either. It is not API.
package forges

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/internal/outside/corporate"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/internal/outside/forge/gitea"
	"github.com/mosaic-agents/mosaic/internal/outside/forge/github"
	"github.com/mosaic-agents/mosaic/internal/outside/forge/gitlab"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
)

var clients = map[schemas.ForgeKind]func(schemas.ForgeAddress, string, *forge.Transport) (forge.Client, error){
	schemas.GitHub: github.New,
	schemas.GitLab: gitlab.New,
	schemas.Gitea:  gitea.New,
}

// Forges is safe for concurrent use.
type Forges struct {
	Home home.Home

	mu        sync.Mutex
	connected map[schemas.ID]*Connection
	// transfers lets one fetch or push at a time use a project's mirror.
	transfers background.Locks
}

// Of returns the connection of a project's forge. It is kept, so that its rate limit and its cache hold for all.
func (f *Forges) Of(record schemas.Forge) (*Connection, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	project := record.Scope.ProjectID
	if known := f.connected[project]; known != nil && known.ID == record.ID && known.Checkout == record.Checkout {
		return known, nil
	}
	c, err := f.connect(record)
	if err != nil {
		return nil, err
	}
	if f.connected == nil {
		f.connected = map[schemas.ID]*Connection{}
	}
	f.connected[project] = c
	return c, nil
}

func (f *Forges) mirrorOf(project schemas.ID) string {
	return filepath.Join(f.Home.Data, "forges", string(project)+".git")
}

func (f *Forges) connect(record schemas.Forge) (*Connection, error) {
	token, err := f.Home.Key(home.ForgeKey(record.ID))
	if err != nil {
		message := "the forge's token cannot be read (" + err.Error() + "); give it to `mosaic forge add` again"
		return nil, &forge.Error{Trouble: forge.BadToken, Message: message}
	}
	authorities, _ := corporate.Bundle()
	remote := checkout.Remote{
		URL:           record.Page() + ".git",
		Authorization: forge.GitAuthorization(token),
		Authorities:   authorities,
	}
	if target, err := url.Parse(remote.URL); err != nil {
		return nil, err
	} else if proxy, _ := corporate.ProxyFor(target); proxy != nil { // one that is not valid fails the API first
		remote.Proxy = proxy.String()
	}
	c := &Connection{
		Forge:     record,
		Mirror:    checkout.NewMirror(f.mirrorOf(record.Scope.ProjectID), remote, string(record.Checkout)),
		remote:    remote,
		transport: forge.NewTransport(forge.APIOf(record.ForgeAddress), string(record.URL)),
		transfers: &f.transfers,
	}
	c.API, err = clients[record.Kind](record.ForgeAddress, token, c.transport)
	return c, err
}

// Check completes the record of a forge that is to be added, and fails unless its token can do all that is needed.
func (f *Forges) Check(ctx context.Context, record schemas.Forge) (_ schemas.Forge, err error) {
	if err := forge.Valid(record.ForgeAddress); err != nil {
		return record, forge.Refusal("%s", err)
	}
	kind := record.Kind
	if kind == "" {
		if kind, err = forge.Detect(ctx, record.ForgeAddress); err != nil {
			return record, err
		}
	}
	record.ForgeAddress = forge.WithKind(record.ForgeAddress, kind)
	c, err := f.connect(record)
	if err != nil {
		return record, err
	}
	access, err := c.API.Check(ctx)
	if err != nil {
		return record, err
	}
	if access.Login == "" || access.DefaultBranch == "" {
		return record, forge.Refusal("%s names no account or no default branch; check --kind and --url", record.URL)
	}
	record.Login = schemas.Label(access.Login)
	record.DefaultBranch = schemas.Label(access.DefaultBranch)
	// This is the first request of a push, and changes nothing.
	push := c.remote.URL + "/info/refs?service=git-receive-pack"
	_, err = forge.Get(ctx, c.transport.Client(), push, c.remote.Authorization)
	if err != nil && forge.Cause(err).Trouble == forge.BadToken || forge.Answered(err, http.StatusForbidden) {
		return record, forge.Refusal("the token may not push over HTTP; give it the right to write the repository")
	}
	return record, nil
}

// Forget deletes a token that is no longer used and, with the last, the project's mirror.
func (f *Forges) Forget(old schemas.Forge, last bool) error {
	if err := f.Home.RemoveKey(home.ForgeKey(old.ID)); err != nil || !last {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.connected, old.Scope.ProjectID)
	return os.RemoveAll(f.mirrorOf(old.Scope.ProjectID))
}

// troubleOf classifies a failure of git.
func troubleOf(err error) error {
	if err == nil {
		return nil
	}
	says := func(words string) bool { return strings.Contains(err.Error(), words) }
	if says("could not read Username") || says("Authentication failed") {
		const message = "the forge does not take the token for git; " + forge.RenewToken
		return &forge.Error{Trouble: forge.BadToken, Message: message}
	}
	if says("unable to access") { // the rest has a count of milliseconds
		cause, _, _ := strings.Cut(err.Error()[strings.LastIndex(err.Error(), "': ")+1:], " after ")
		return &forge.Error{Trouble: forge.Outage, Message: "git cannot reach the forge" + cause}
	}
	return err
}
