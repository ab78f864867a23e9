package install

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Model is what Pi's catalogue says about a model.
type Model struct {
	// API may be one that the relay does not speak, such as "google-generative-ai".
	API     string `json:"api"`
	BaseURL string `json:"baseUrl"`
	// Known is false for a model that the catalogue lacks; the fields below are then zero.
	Known         bool `json:"-"`
	ContextWindow int  `json:"contextWindow"`
	MaxTokens     int  `json:"maxTokens"`
	Reasoning     bool `json:"reasoning"`
	// Input has "image" if it can see.
	Input []string `json:"input"`
	// These are in Pi's own format, and are only handed back to it.
	Cost           json.RawMessage            `json:"cost"`
	ThinkingLevels json.RawMessage            `json:"thinkingLevelMap"`
	Compat         map[string]json.RawMessage `json:"compat"`
}

// providers returns the sorted names of the providers in the catalogue.
func (i Installation) providers() ([]string, error) {
	entries, err := os.ReadDir(i.catalogueDir())
	if err != nil {
		return nil, fmt.Errorf(
			"read Pi's model catalogue: %w; remove %s and run `%s`", err, i.Dir, setupCommand(i.Version))
	}
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok && !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	return names, nil
}

// Models returns a provider's chat models by ID, and none for a provider that the catalogue lacks.
func (i Installation) Models(provider string) (map[string]Model, error) {
	providers, err := i.providers()
	if err != nil || !slices.Contains(providers, provider) {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(i.catalogueDir(), provider+".json"))
	var byAPI map[string]map[string]listing
	if err == nil {
		err = json.Unmarshal(data, &byAPI)
	}
	if err != nil {
		return nil, fmt.Errorf(
			"read Pi's models for %s: %w; remove %s and run `%s`", provider, err, i.Dir, setupCommand(i.Version))
	}
	models := map[string]Model{}
	for _, api := range slices.Sorted(maps.Keys(byAPI)) {
		for _, l := range byAPI[api] {
			if isChat := l.Type == "" || l.Type == "chat"; isChat && !models[l.ID].Known {
				l.Known = true
				models[l.ID] = l.Model
			}
		}
	}
	return models, nil
}

// listing is an entry of the catalogue. Since Pi 1, some are of other types than chat, and a key is not an ID.
type listing struct {
	Model
	ID, Type string
}

func (i Installation) catalogueDir() string {
	return filepath.Join(i.packageDir("pi-ai"), "dist", "providers", "data")
}
