package egress_test

import (
	"bufio"
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/egress"
	"github.com/mosaic-agents/mosaic/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// server is a loopback server that counts the connections made to it.
type server struct {
	*httptest.Server
	address string
	conns   atomic.Int32
}

func serve(t *testing.T, handler http.Handler, start func(*httptest.Server)) *server {
	s := &server{Server: httptest.NewUnstartedServer(handler)}
	s.address = s.Listener.Addr().String()
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.conns.Add(1)
		}
	}
	start(s.Server)
	t.Cleanup(s.Close)
	return s
}

func greeter(t *testing.T) *server {
	greet := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }
	return serve(t, http.HandlerFunc(greet), (*httptest.Server).Start)
}

// run runs a script in a sandbox whose only way out is the proxy.
func run(t *testing.T, config egress.Config, script string, files ...sandbox.File) (output string, refused []string) {
	t.Helper()
	const port = 3128
	var out bytes.Buffer
	cohort, err := sandboxtest.Host(t).Prepare(t.Context(), sandbox.Spec{
		Argv: []string{"sh", "-c", script}, Env: egress.Env(port), Dir: "/tmp", System: true, Files: files,
		Listen: port, Stdout: &out, Stderr: &out,
	})
	check(t, err)
	proxy := egress.Serve(cohort.Listener(), config)
	check(t, cohort.Open())
	_, _, err = cohort.Wait()
	refused = proxy.Close()
	check(t, err)
	return strings.TrimSpace(out.String()), refused
}

func TestGitAndCurlFetchThroughTheProxy(t *testing.T) {
	dir := t.TempDir()
	setUp := exec.Command("sh", "-ec", `git init -q; echo fetched >file; git add file
		git -c user.name=u -c user.email=u@example.test commit -qm one; git update-server-info`)
	setUp.Dir, setUp.Env = dir, []string{"PATH=/usr/local/bin:/usr/bin:/bin"}
	check(t, setUp.Run())
	for _, start := range []func(*httptest.Server){(*httptest.Server).Start, (*httptest.Server).StartTLS} {
		s := serve(t, http.FileServer(http.Dir(dir)), start)
		trusted := sandbox.File{Target: "/ca.pem"}
		if s.TLS != nil {
			trusted.Content = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
		}
		var records []string
		config := egress.Config{Allowed: []string{s.address}, Record: func(endpoint, address string) error {
			records = append(records, fmt.Sprint(endpoint, " ", address, " after ", s.conns.Load()))
			return nil
		}}
		output, refused := run(t, config, fmt.Sprintf(`git -c http.sslCAInfo=/ca.pem clone -q %[1]s/.git c; cat c/file
			curl -sS --cacert /ca.pem %[1]s/file; curl -s --noproxy '*' %[1]s/file || echo only by the proxy`, s.URL), trusted)
		if output != "fetched\nfetched\nonly by the proxy" || len(refused) > 0 {
			t.Errorf("%s: refused %q\n%s", s.URL, refused, output)
		}
		if want := []string{s.address + " " + s.address + " after 0"}; !slices.Equal(records, want) {
			t.Errorf("recorded %q, want %q", records, want)
		}
	}
}

func TestWhatIsNotGrantedIsRefusedWithItsGrant(t *testing.T) {
	canary := greeter(t)
	redirector := serve(t, http.RedirectHandler(canary.URL, http.StatusFound), (*httptest.Server).Start)
	byName := strings.Replace(canary.address, "127.0.0.1", "localhost", 1)
	for name, script := range map[string]string{
		"directly":      "curl -s " + canary.URL,
		"by a redirect": "curl -sL " + redirector.URL,
		"by a name":     "curl -s --noproxy '' http://" + byName + " | sed 's/\\[::1\\]/127.0.0.1/g'",
		"by a tunnel":   "curl -sp -w %{http_connect} " + canary.URL,
	} {
		output, refused := run(t, egress.Config{Allowed: []string{redirector.address, byName}}, script)
		explained := strings.HasSuffix(output, "--allow-net "+canary.address) || output == "403"
		if !explained || !slices.Contains(refused, canary.address) || canary.conns.Load() > 0 {
			t.Errorf("%s: %d connections, refused %q\n%s", name, canary.conns.Load(), refused, output)
		}
		reached := greeter(t)
		script = strings.NewReplacer(canary.address, reached.address, byName, reached.address, redirector.address, reached.address).Replace(script)
		if output, _ := run(t, egress.Config{Allowed: []string{reached.address}}, script); !strings.HasPrefix(output, "hello") {
			t.Errorf("%s: fails even when granted: %s", name, output)
		}
	}
}

func TestNoRecordMeansNoConnection(t *testing.T) {
	s := greeter(t)
	config := egress.Config{Allowed: []string{s.address}, Record: func(string, string) error { return errors.New("private detail") }}
	output, _ := run(t, config, "curl -s "+s.URL+" "+s.URL)
	if strings.Count(output, "could not be recorded") != 2 || strings.Contains(output, "private") || s.conns.Load() > 0 {
		t.Errorf("%d connections\n%s", s.conns.Load(), output)
	}
}

// ask sends one raw request to a proxy, and returns the status line and what follows it.
func ask(t *testing.T, proxy net.Listener, request string) (string, net.Conn) {
	t.Helper()
	conn, err := net.Dial("tcp", proxy.Addr().String())
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, request)
	check(t, err)
	status, err := bufio.NewReader(conn).ReadString('\n')
	check(t, err)
	return strings.Fields(status)[1], conn
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestCloseCutsOpenTunnels(t *testing.T) {
	front, back := listen(t), listen(t)
	proxy := egress.Serve(front, egress.Config{Allowed: []string{back.Addr().String()}})
	_, client := ask(t, front, "CONNECT "+back.Addr().String()+" HTTP/1.1\r\nHost: x\r\n\r\nearly")
	far, err := back.Accept()
	check(t, err)
	defer far.Close()
	early := make([]byte, 5)
	if _, err := io.ReadFull(far, early); err != nil || string(early) != "early" {
		t.Errorf("what was sent with the request arrived as %q, %v", early, err)
	}
	proxy.Close()
	for _, end := range []net.Conn{client, far} {
		_, err := io.ReadAll(end)
		check(t, err)
	}
}

func TestRefusalsAreValidDistinctAndBounded(t *testing.T) {
	front := listen(t)
	proxy := egress.Serve(front, egress.Config{})
	_, port, _ := net.SplitHostPort(listen(t).Addr().String())
	for _, target := range []string{"GET /", "GET ftp://localhost:" + port, "CONNECT localhost", "CONNECT a!b:" + port} {
		if status, _ := ask(t, front, target+" HTTP/1.1\r\nHost: localhost:"+port+"\r\n\r\n"); status[0] != '4' {
			t.Errorf("%s: status %s", target, status)
		}
	}
	for i := range 100 {
		ask(t, front, fmt.Sprintf("CONNECT H%d.localhost:%s HTTP/1.1\r\nHost: x\r\n\r\n", i/2, port))
	}
	if refused := proxy.Close(); len(refused) != 32 || refused[0] != "h0.localhost:"+port || refused[31] != "h31.localhost:"+port {
		t.Errorf("refused %q", refused)
	}
}
