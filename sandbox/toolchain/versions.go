package toolchain

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/basics/smallfile"
)

// A version manager goes by a file of the current folder, and probes do not run in the checkout. So the version that
// such a file names is passed in the manager's variable. Only a plain name is taken, never a path.
const versionName = `([A-Za-z0-9][\w.+-]*)`

var versionFiles = []struct {
	file      string
	version   func() *regexp.Regexp
	variables []string
}{
	{".python-version", lazy.Regexp(`^` + versionName + `\s`), []string{"PYENV_VERSION"}},
	{".node-version", lazy.Regexp(`^v?` + versionName + `\s`), []string{"NODENV_VERSION"}},
	{".java-version", lazy.Regexp(`^` + versionName + `\s`), []string{"JENV_VERSION"}},
	{"rust-toolchain", lazy.Regexp(`^` + versionName + `\s*$`), []string{"RUSTUP_TOOLCHAIN"}},
	{"rust-toolchain", rustChannel, []string{"RUSTUP_TOOLCHAIN"}},
	{"rust-toolchain.toml", rustChannel, []string{"RUSTUP_TOOLCHAIN"}},
	{".tool-versions", toolVersion("python"), []string{"ASDF_PYTHON_VERSION", "MISE_PYTHON_VERSION"}},
	{".tool-versions", toolVersion("node(?:js)?"), []string{"ASDF_NODEJS_VERSION", "MISE_NODE_VERSION"}},
	{".tool-versions", toolVersion("go(?:lang)?"), []string{"ASDF_GOLANG_VERSION", "MISE_GO_VERSION"}},
	{".tool-versions", toolVersion("java"), []string{"ASDF_JAVA_VERSION", "MISE_JAVA_VERSION"}},
	{"mise.toml", toolVersion("python"), []string{"MISE_PYTHON_VERSION"}},
	{"mise.toml", toolVersion("node"), []string{"MISE_NODE_VERSION"}},
	{"mise.toml", toolVersion("go"), []string{"MISE_GO_VERSION"}},
	{"mise.toml", toolVersion("java"), []string{"MISE_JAVA_VERSION"}},
}

var rustChannel = toolVersion("channel")

func toolVersion(tool string) func() *regexp.Regexp {
	return lazy.Regexp(`(?m)^` + tool + `[ \t=]+["']?` + versionName + `["'\s]`)
}

// askedVersions returns the variables for the versions that a checkout names. The user's own variables go first.
func askedVersions(checkout string) (env []string) {
	for _, each := range versionFiles {
		content, err := smallfile.Read(filepath.Join(checkout, each.file), smallfile.Usual)
		match := each.version().FindStringSubmatch(strings.TrimPrefix(string(content), "\ufeff") + "\n")
		if checkout == "" || err != nil || match == nil {
			continue
		}
		for _, variable := range each.variables {
			if os.Getenv(variable) == "" {
				env = append(env, variable+"="+match[1])
			}
		}
	}
	return env
}
