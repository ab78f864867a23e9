package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/internal/basics/smallfile"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (h Home) keyFile(account schemas.ID) string {
	return filepath.Join(h.Config, "keys", string(account))
}

// WebhookKey is the name under which a trigger's secret is kept beside the accounts' keys.
func WebhookKey(trigger schemas.ID) schemas.ID { return "webhook." + trigger }

// Key reads an account's key.
func (h Home) Key(account schemas.ID) (string, error) { return ReadKey(h.keyFile(account)) }

// ReadKey reads a key from a file that only its owner can.
func ReadKey(path string) (string, error) {
	content, err := smallfile.ReadSecret(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errors.New("none is stored")
	}
	if err != nil {
		return "", err
	}
	return cleanKey(string(content))
}

// SetKey stores an account's key, for its owner alone.
func (h Home) SetKey(account schemas.ID, key string) error {
	key, err := cleanKey(key)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(h.keyFile(account)), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(h.keyFile(account), []byte(key+"\n"), 0o600)
}

// subscriptionToken starts Anthropic's OAuth tokens, which expire and are not taken as API keys.
const subscriptionToken = "sk-ant-oat"

// cleanKey drops what an editor or a paste puts around a key. Its errors never quote it.
func cleanKey(key string) (string, error) {
	key = strings.TrimSpace(strings.TrimPrefix(key, "\uFEFF"))
	if key == "" {
		return "", errors.New("the key is empty")
	}
	if len(key) > 8192 || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the key has a space, a line break or a non-ASCII character in it; copy it again")
	}
	if strings.HasPrefix(key, subscriptionToken) {
		return "", schemas.Refuse(schemas.ReasonUnsupportedCapability,
			"the key is the OAuth token of a subscription login, which Mosaic does not support; "+
				"make an API key in the provider's console")
	}
	return key, nil
}
