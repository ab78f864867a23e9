package toolserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/oauth2"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/internal/basics/filelock"
	"github.com/mosaic-agents/mosaic/internal/basics/smallfile"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Store is a folder with one owner-only file for each server. Any number of processes may use it at once.
type Store struct{ Dir string }

// Secrets are what one server alone may see.
type Secrets struct {
	// Env is for a server that has a command.
	Env map[string]string `json:"env,omitempty"`
	// URL is what the rest are for. They are sent to no other.
	URL     string            `json:"url,omitzero"`
	Headers map[string]string `json:"headers,omitempty"`
	// InURL has the value of each ${NAME} in the URL's path and query.
	InURL map[string]string `json:"inUrl,omitempty"`
	Grant Grant             `json:"grant,omitzero"`
}

// Grant is what a sign-in with OAuth left: the tokens, and all that it takes to renew them.
type Grant struct {
	Access  string    `json:"access"`
	Refresh string    `json:"refresh,omitzero"`
	Expiry  time.Time `json:"expiry,omitzero"`

	Scopes       []string         `json:"scopes,omitempty"`
	TokenURL     string           `json:"tokenUrl"`
	Resource     string           `json:"resource"`
	ClientID     string           `json:"clientId"`
	ClientSecret string           `json:"clientSecret,omitzero"`
	AuthStyle    oauth2.AuthStyle `json:"authStyle,omitzero"`
}

func (s Store) path(name schemas.ID) string { return filepath.Join(s.Dir, string(name)+".json") }

// Load gives the zero value for a server that has no secrets.
func (s Store) Load(name schemas.ID) (Secrets, error) {
	if !name.Valid() {
		return Secrets{}, fmt.Errorf("a server cannot have the name %q", name)
	}
	path := s.path(name)
	content, err := smallfile.ReadSecret(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Secrets{}, nil
	}
	if err != nil {
		return Secrets{}, err
	}
	var secrets Secrets
	if json.Unmarshal(content, &secrets) != nil { // its own error could quote a secret
		return Secrets{}, fmt.Errorf("%s is damaged; delete it, and run `mosaic mcp add` again", path)
	}
	return secrets, nil
}

// Save replaces a server's secrets. Saving none leaves no file.
func (s Store) Save(name schemas.ID, secrets Secrets) error {
	return s.locked(context.Background(), name, func() error { return s.write(name, secrets) })
}

// Change edits a server's secrets, and loses no token that is renewed meanwhile.
func (s Store) Change(name schemas.ID, edit func(*Secrets)) error {
	return s.locked(context.Background(), name, func() error {
		secrets, err := s.Load(name)
		if err != nil {
			return err
		}
		edit(&secrets)
		return s.write(name, secrets)
	})
}

// Remove forgets a server's secrets, if it has any.
func (s Store) Remove(name schemas.ID) error { return s.Save(name, Secrets{}) }

func (s Store) write(name schemas.ID, secrets Secrets) error {
	if len(secrets.Env) == 0 && !secrets.HasCredentials() {
		if err := os.Remove(s.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return durable.SyncDir(s.Dir)
	}
	content, err := json.Marshal(secrets, json.Deterministic(true))
	if err != nil {
		return errors.New("a secret is not UTF-8 text; encode it, as with base64")
	}
	if len(content) > smallfile.Usual {
		return errors.New("a server's secrets may have 1 MiB in all; give it a large file with --mount")
	}
	return durable.WriteFile(s.path(name), content, 0o600)
}

// locked lets nobody else change a server's secrets while change runs.
func (s Store) locked(ctx context.Context, name schemas.ID, change func() error) error {
	if !name.Valid() {
		return fmt.Errorf("a server cannot have the name %q", name)
	}
	if err := durable.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	lock, err := filelock.Wait(ctx, filepath.Join(s.Dir, "."+string(name)+".lock"), func() {})
	if err != nil {
		return err
	}
	defer lock.Close()
	return change()
}

// HasCredentials reports whether there is anything to send to a URL.
func (s Secrets) HasCredentials() bool {
	return len(s.Headers) > 0 || len(s.InURL) > 0 || s.Grant.Access != ""
}

func (s Secrets) fill(address string) string {
	for name, value := range s.InURL {
		address = strings.ReplaceAll(address, "${"+name+"}", value)
	}
	return address
}

// shortestSecret keeps values such as 1 and true, which are no secrets, from being struck out of every answer.
const shortestSecret = 6

// Hide replaces each secret value in a text, also where it is escaped for JSON or a URL.
func (s Secrets) Hide(text string) string { return hide(text, s.spellings()) }

func (s Secrets) spellings() []string {
	values := slices.Collect(maps.Values(s.Env))
	values = slices.AppendSeq(values, maps.Values(s.InURL))
	values = append(values, s.Grant.Access, s.Grant.Refresh, s.Grant.ClientSecret)
	for _, header := range s.Headers {
		_, afterScheme, _ := strings.Cut(header, " ")
		values = append(values, header, afterScheme)
	}
	var spellings []string
	for _, value := range values {
		value = strings.TrimSpace(value)
		if len(value) < shortestSecret {
			continue
		}
		quoted, _ := jsontext.AppendQuote(nil, value) // it replaces what is not UTF-8
		spellings = append(spellings, value, string(quoted[1:len(quoted)-1]), url.QueryEscape(value))
	}
	return spellings
}

// hide tries the longest first, since one secret may be the start of another.
func hide(text string, spellings []string) string {
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	var pairs []string
	for _, spelling := range slices.SortedFunc(slices.Values(spellings), longestFirst) {
		if strings.Contains(text, spelling) {
			pairs = append(pairs, spelling, "[secret]")
		}
	}
	if pairs == nil {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
