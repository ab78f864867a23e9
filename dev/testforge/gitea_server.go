package testforge

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

// giteaSettings keep it on loopback, and keep it from asking anything outside.
const giteaSettings = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
RUN_MODE = prod
WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
PATH = %[1]s/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = %[3]d
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Error
`

// GiteaPage is the most that the server gives in one page. It is small, so that a few items take several.
const GiteaPage = 3

// GiteaServer is a real Gitea.
type GiteaServer struct {
	url    string
	dir    string
	tokens map[string]string
}

// StartGitea starts the gitea in $MOSAIC_TEST_GITEA, until the test and its subtests have ended.
func StartGitea(t *testing.T) *GiteaServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	dir, err := os.MkdirTemp(os.Getenv("MOSAIC_TEST_RIGS"), "mosaic-gitea")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	s := &GiteaServer{url: fmt.Sprint("http://127.0.0.1:", port), dir: dir, tokens: map[string]string{}}
	must(t, os.WriteFile(filepath.Join(dir, "app.ini"), fmt.Appendf(nil, giteaSettings, dir, port, GiteaPage), 0o600))
	s.run(t, "migrate")
	for _, account := range []string{Owner, Bot, Writer, Reader} {
		s.run(t, "admin", "user", "create", "--username", account, "--email", account+"@example.com", "--random-password",
			"--must-change-password=false")
		s.tokens[account] = s.NewToken(t, account, "all")
	}
	s.tokens[Bot] = s.NewToken(t, Bot, "write:repository,write:issue,read:user")

	must(t, listener.Close())
	web := s.command("web")
	must(t, web.Start())
	t.Cleanup(func() {
		_ = web.Process.Kill()
		_ = web.Wait()
	})
	up := harness.Eventually(func() bool {
		response, err := http.Get(s.url + "/api/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	if !up {
		t.Fatal("Gitea did not come up")
	}
	return s
}

func (s *GiteaServer) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Getenv("MOSAIC_TEST_GITEA"), append([]string{"--config", filepath.Join(s.dir, "app.ini")}, args...)...)
	cmd.Env = append(os.Environ(), "HOME="+s.dir)
	return cmd
}

func (s *GiteaServer) run(t testing.TB, args ...string) string {
	t.Helper()
	result := harness.Start(s.command(args...))()
	if result.Code != 0 {
		t.Fatalf("%s\n`make test-forge` installs Gitea, and names it in MOSAIC_TEST_GITEA", result)
	}
	return result.Stdout
}

// NewToken gives an account another token, with scopes that are separated by commas.
func (s *GiteaServer) NewToken(t testing.TB, account, scopes string) string {
	t.Helper()
	words := strings.Fields(s.run(t, "admin", "user", "generate-access-token", "--username", account,
		"--token-name", string(schemas.NewID()), "--scopes", scopes, "--raw"))
	return words[len(words)-1]
}
