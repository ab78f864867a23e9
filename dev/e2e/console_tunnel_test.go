//go:build browser

package e2e

import (
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/internal/outside/privilege/privilegetest"
)

// sshServer is OpenSSH on a loopback port, with keys, a configuration and an account of its own.
type sshServer struct{ dir, address, hostKey string }

// startSSHServer lets one key forward to one address. The server sees a user database that has only the user "far",
// so it needs nothing of the machine's accounts.
func startSSHServer(t *testing.T, target string) sshServer {
	programs, err := filepath.Abs("../../.tools/sshd")
	check(t, err)
	if _, err := os.Stat(programs); err != nil {
		t.Fatalf("%v; dev/tools/install-sshd unpacks it", err)
	}
	s := sshServer{dir: t.TempDir(), address: freeAddress(t)}
	s.hostKey = privilegetest.NewKey(t, s.file("host"))
	config := []string{
		"ListenAddress " + s.address,
		"HostKey " + s.file("host"),
		"AuthorizedKeysFile " + s.file("authorized"),
		"AuthenticationMethods publickey",
		"AllowTcpForwarding local",
		"PermitOpen " + target,
		"MaxSessions 0",
		"PidFile none",
		"StrictModes no",
		"UsePAM no",
	}
	for option, program := range map[string]string{"SshdSessionPath": "sshd-session", "SshdAuthPath": "sshd-auth"} {
		if _, err := os.Stat(filepath.Join(programs, program)); err == nil {
			config = append(config, option+" "+filepath.Join(programs, program))
		}
	}
	for name, text := range map[string]string{
		"config":     strings.Join(config, "\n") + "\n",
		"authorized": privilegetest.NewKey(t, s.file("client")),
		"passwd":     "far:*:1000:1000::/:/bin/false\n",
	} {
		check(t, os.WriteFile(s.file(name), []byte(text), 0o600))
	}
	sshd := exec.Command("bwrap", words("--unshare-user --unshare-pid --uid 1000 --gid 1000 --die-with-parent --ro-bind / / --dev /dev",
		"--ro-bind", s.file("passwd"), "/etc/passwd", "--setenv", "LD_LIBRARY_PATH", programs,
		filepath.Join(programs, "sshd"), "-D", "-e", "-f", s.file("config"))...)
	serveAt(t, sshd, s.address)
	return s
}

func (s sshServer) file(name string) string { return filepath.Join(s.dir, name) }

// serveAt starts a program, and waits until it listens.
func serveAt(t *testing.T, program *exec.Cmd, address string) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	defer log.Close()
	program.Stderr = log
	check(t, program.Start())
	t.Cleanup(func() {
		_ = program.Process.Kill()
		_ = program.Wait()
	})
	if !harness.Eventually(func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	}) {
		said, _ := os.ReadFile(log.Name())
		t.Fatalf("%s does not listen:\n%s", program, said)
	}
}

// tunnel forwards another local port to a link's with ssh -L, and returns the link at that port.
func tunnel(t *testing.T, link string) string {
	target, err := url.Parse(link)
	check(t, err)
	server := startSSHServer(t, target.Host)
	check(t, os.WriteFile(server.file("known"), []byte("far "+server.hostKey), 0o600))

	near := freeAddress(t)
	ssh := exec.Command("ssh", "-F", "none", "-N", "-L", near+":"+target.Host, "-i", server.file("client"))
	for _, option := range []string{
		"BatchMode=yes",
		"IdentitiesOnly=yes",
		"IdentityAgent=none",
		"ExitOnForwardFailure=yes",
		"HostKeyAlias=far",
		"UserKnownHostsFile=" + server.file("known"),
	} {
		ssh.Args = append(ssh.Args, "-o", option)
	}
	ssh.Args = append(ssh.Args, "ssh://far@"+server.address)
	serveAt(t, ssh, near)
	return strings.Replace(link, target.Host, near, 1)
}
