// Package localhost says which addresses stay on this machine. It resolves no name. It is not API.
package localhost

import (
	"net/netip"
	"net/url"
	"strings"
)

// Is reports whether a host, without its port, is a loopback address or the name for that.
func Is(host string) bool {
	address, _ := netip.ParseAddr(host) // a name gives the zero address, which is not loopback
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// OrEncrypted reports whether a secret can go to a URL unseen: over HTTPS, or over HTTP to this machine.
func OrEncrypted(u *url.URL) bool {
	return u.Scheme == "https" || u.Scheme == "http" && Is(u.Hostname())
}
