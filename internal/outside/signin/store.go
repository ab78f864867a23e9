// Package signin signs in with ChatGPT, so that the user's plan pays for model requests, and keeps the tokens. It is
// not API.
package signin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/internal/basics/filelock"
	"github.com/mosaic-agents/mosaic/internal/basics/smallfile"
)

// The addresses of the real service.
const (
	Issuer    = "https://auth.openai.com"
	BaseURL   = "https://api.openai.com/v1"
	UsagePage = "https://chatgpt.com/settings/usage"
)

// Login is the command that mends a sign-in which is missing or has ended.
const Login = "mosaic account login openai"

// Store is the file that holds a home's one sign-in. Any number of processes may use it at once.
type Store struct{ Path string }

// Status is all of a sign-in but its tokens.
type Status struct {
	Issuer string `json:"issuer"`
	// BaseURL is the API that the tokens are for. They are sent to no other.
	BaseURL string `json:"baseUrl"`
	Email   string `json:"email,omitzero"`
	// Models are those that the plan listed at the sign-in.
	Models []string `json:"models,omitzero"`
	// ConsentedAt is when the user agreed to use in the background.
	ConsentedAt time.Time `json:"consentedAt,omitzero"`
	// Ended says why the issuer takes the tokens no more. It is empty after signing out.
	Ended    string `json:"ended,omitzero"`
	SignedIn bool   `json:"-"`
}

// stored is the file's content. The registration outlasts the tokens, since the issuer wants it used again.
type stored struct {
	Status
	HostID   string `json:"hostId"`
	ClientID string `json:"clientId,omitzero"`
	Subject  string `json:"subject,omitzero"`
	TokenURL string `json:"tokenUrl,omitzero"`
	// RevocationURL is empty if the issuer names none.
	RevocationURL string `json:"revocationUrl,omitzero"`
	Tokens        tokens `json:"tokens,omitzero"`
}

type tokens struct {
	Access  string    `json:"access"`
	Refresh string    `json:"refresh"`
	Expiry  time.Time `json:"expiry"`
}

// Status says whether anyone is signed in, and who. It contacts nobody.
func (s Store) Status() (Status, error) {
	now, err := s.read()
	return now.Status, err
}

// Lacking says why there is no sign-in to use, or is nil.
func (s Store) Lacking() error {
	now, err := s.read()
	if err != nil {
		return err
	}
	return now.lacking()
}

func (now stored) lacking() error {
	switch {
	case now.SignedIn:
		return nil
	case now.Ended != "":
		return fmt.Errorf("the sign-in has ended (%s)", now.Ended)
	}
	return errors.New("nobody is signed in")
}

func (s Store) read() (now stored, err error) {
	content, err := smallfile.ReadSecret(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return now, nil
	}
	if err != nil {
		return now, err
	}
	if json.Unmarshal(content, &now) != nil { // its own error could quote a token
		return stored{}, fmt.Errorf("%s is damaged; delete it", s.Path)
	}
	now.SignedIn = now.Tokens.Refresh != ""
	return now, nil
}

func (s Store) write(now stored) error {
	content, err := json.Marshal(now)
	if err != nil {
		return err
	}
	return durable.WriteFile(s.Path, content, 0o600)
}

// locked gives change the content, and lets nobody else change that meanwhile.
func (s Store) locked(ctx context.Context, change func(stored) error) error {
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o700); err != nil {
		return err
	}
	lock, err := filelock.Wait(ctx, s.Path+".lock", func() {})
	if err != nil {
		return err
	}
	defer lock.Close()
	now, err := s.read()
	if err != nil {
		return err
	}
	return change(now)
}
