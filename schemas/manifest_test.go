package schemas

import (
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// The vectors' hashes were computed with Python's json and hashlib. A null hash is a projection that must be refused.
func TestThePublishedFingerprintVectorsHold(t *testing.T) {
	content, err := os.ReadFile("../fixtures/fingerprints.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	distinct := map[Digest]bool{}
	for line := range strings.Lines(string(content)) {
		var vector struct {
			Name     string         `json:"name"`
			Base     BaseProjection `json:"base"`
			Manifest *Manifest      `json:"manifest"`
			Hash     Digest         `json:"hash"`
		}
		if err := json.Unmarshal([]byte(line), &vector); err != nil {
			t.Fatal(err)
		}
		got, err := vector.Base.Hash()
		if vector.Manifest != nil {
			got, err = Fingerprint(vector.Manifest)
		}
		distinct[got] = true
		if got != vector.Hash || (err != nil) != (vector.Hash == "") {
			t.Errorf("%s: got %s, %v; want %q", vector.Name, got, err, vector.Hash)
		}
	}
	if len(distinct) != 11 {
		t.Errorf("the vectors gave %d results; only the order of skills should make no difference", len(distinct))
	}
}
