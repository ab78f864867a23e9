package embedded

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/server/common/config"
)

// lock is mutual TLS on every port, with one self-signed certificate for both ends. The ports are TCP,
// and so open to every local user: an authorizer alone would leave history and matching unguarded.
type lock struct {
	file   string
	server config.RootTLS
	client *tls.Config
}

// newLock makes a new certificate at each start. Its dates are wide so that no change of clock can void it.
func newLock(dir string) (l lock, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return l, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "mosaicd"}, NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(100, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		DNSNames:    []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return l, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return l, err
	}
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	pair, err := tls.X509KeyPair(both, both)
	if err != nil {
		return l, err
	}
	l.file = filepath.Join(dir, "tls.pem")
	l.client = &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool(), ServerName: "localhost"}
	l.client.RootCAs.AddCert(pair.Leaf)
	trust := config.ClientTLS{ServerName: "localhost", RootCAFiles: []string{l.file}}
	group := config.GroupTLS{Client: trust, Server: config.ServerTLS{CertFile: l.file, KeyFile: l.file, ClientCAFiles: []string{l.file}, RequireClientAuth: true}}
	l.server = config.RootTLS{Internode: group, Frontend: group, SystemWorker: config.WorkerTLS{CertFile: l.file, KeyFile: l.file, Client: trust}}
	return l, os.WriteFile(l.file, both, 0o600)
}
