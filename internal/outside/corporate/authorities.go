package corporate

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mosaic-agents/mosaic/internal/basics/smallfile"
)

// authorityFiles each name a file of certificates, and authorityDirs a list of folders of such files.
var authorityFiles = []string{
	"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO",
	"CARGO_HTTP_CAINFO",
}

const authorityDirs = "SSL_CERT_DIR"

// maxAuthorityBytes is many times the size of a distribution's whole bundle.
const maxAuthorityBytes = 16 << 20

// systemBundles are where distributions keep their authorities.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/ssl/cert.pem",
}

// Advice says what to do about a certificate that is not trusted.
const Advice = "if a proxy signs it, name its authority's file in SSL_CERT_FILE, and run `mosaic daemon stop`"

// certificates collects certificates, each once. A key in the same file is left behind.
type certificates struct {
	seen    map[string]bool
	encoded bytes.Buffer
}

// add reads a file in PEM, or one certificate in DER as Windows exports it.
func (c *certificates) add(path string) error {
	content, err := smallfile.Read(path, maxAuthorityBytes)
	if err != nil {
		return err
	}
	var found [][]byte
	block, rest := pem.Decode(bytes.TrimPrefix(content, []byte("\uFEFF")))
	for ; block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			found = append(found, block.Bytes)
		}
	}
	if found == nil {
		if _, err := x509.ParseCertificate(content); err != nil {
			return fmt.Errorf("%s holds no certificate", path)
		}
		found = [][]byte{content}
	}
	if c.seen == nil {
		c.seen = map[string]bool{}
	}
	for _, der := range found {
		if !c.seen[string(der)] {
			c.seen[string(der)] = true
			c.encoded.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
		}
	}
	return nil
}

// authorities are the system's, and then the workplace's.
type authorities struct {
	certificates
	// added counts those that the system lacks, and faults has an error for each variable that gave none.
	added  int
	faults []error
}

var loaded = sync.OnceValue(func() (all authorities) {
	if len(Variables()) == 0 {
		return all
	}
	for _, path := range systemBundles {
		if all.add(path) == nil {
			break
		}
	}
	ofSystem := len(all.seen)
	for _, variable := range authorityFiles {
		for _, path := range pathsIn(variable) {
			if err := all.add(path); err != nil {
				all.faults = append(all.faults, fmt.Errorf("%s: %w; correct or unset it", variable, err))
			}
		}
	}
	for _, dir := range pathsIn(authorityDirs) {
		entries, _ := os.ReadDir(dir) // such a list often names folders that only some systems have
		for _, entry := range entries {
			_ = all.add(filepath.Join(dir, entry.Name())) // and they hold other files too
		}
	}
	all.added = len(all.seen) - ofSystem
	return all
})

// roots is nil, which stands for the system's, unless the workplace adds any.
var roots = sync.OnceValue(func() *x509.CertPool {
	all := loaded()
	if all.added == 0 {
		return nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(all.encoded.Bytes())
	return pool
})

// Bundle returns all authorities in PEM, and the variables that must name that file for the usual tools to trust
// them. Many tools have a list of their own, so this is needed even for an authority that the system has. Where
// nothing speaks of a proxy or an authority, it returns nil.
func Bundle() (content []byte, variables []string) {
	all := loaded()
	if all.encoded.Len() == 0 {
		return nil, nil
	}
	return all.encoded.Bytes(), authorityFiles
}

// Describe says which proxy and authorities are in use, or what is wrong with them. It contacts nobody.
func Describe() (string, error) {
	route := "no proxy is set"
	all := loaded()
	faults := all.faults
	if given := settings().HTTPSProxy; given != "" {
		if !strings.Contains(given, "://") {
			given = "http://" + given
		}
		proxy, err := url.Parse(given)
		if err != nil || proxy.Host == "" {
			// The value is not quoted, since it may hold a password.
			const text = "HTTPS_PROXY is not a URL such as http://proxy:3128; " +
				"in a password, write # as %23, / as %2F and % as %25"
			faults = append(slices.Clip(faults), errors.New(text))
		} else {
			route = "HTTPS goes through " + proxy.Host
		}
	}
	return fmt.Sprintf("%s; authorities beyond the system's: %d", route, all.added), errors.Join(faults...)
}
