package schemas

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/gowebpki/jcs"
)

// Digest is a SHA-256 hash. It detects change and grants nothing.
//
//schema:with {"pattern": "^sha256:[0-9a-f]{64}$"}
type Digest string

// DigestOf hashes bytes as they are.
func DigestOf(content []byte) Digest {
	sum := sha256.Sum256(content)
	return DigestFromSum(sum[:])
}

// DigestFromSum spells a finished SHA-256 sum.
func DigestFromSum(sum []byte) Digest { return Digest("sha256:" + hex.EncodeToString(sum)) }

// Hex is the digest without its prefix.
func (d Digest) Hex() string { return strings.TrimPrefix(string(d), "sha256:") }

// Canonical serializes v under RFC 8785.
func Canonical(v any) ([]byte, error) {
	plain, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return jcs.Transform(plain)
}

// Fingerprint hashes the RFC 8785 form of v, so key order and spacing do not count.
func Fingerprint(v any) (Digest, error) {
	canonical, err := Canonical(v)
	return DigestOf(canonical), err
}
