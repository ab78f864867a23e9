package localhost

import (
	"net/url"
	"testing"
)

func TestASecretGoesOnlyOverHTTPSOrToThisMachine(t *testing.T) {
	for address, want := range map[string]bool{
		"https://example.test":          true,
		"http://LocalHost:3000":         true,
		"http://127.0.0.2":              true,
		"http://[::1]:3000":             true,
		"http://example.test":           false,
		"http://localhost.example.test": false,
		"http://127.0.0.1@example.test": false,
		"ftp://localhost":               false,
	} {
		u, err := url.Parse(address)
		if err != nil || OrEncrypted(u) != want {
			t.Errorf("%s: want %v (%v)", address, want, err)
		}
	}
}
