package toolchain_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/sandbox/toolchain"
)

func TestACommandGetsItsProgramAndScriptAndNothingElseOfAHome(t *testing.T) {
	home := madeUpHome(t, map[string]string{
		".local/bin/server":               "#!",
		".local/share/other/token":        "secret",
		".nvm/v1/bin/node":                "#!",
		".nvm/v1/lib/node_modules/a/a.js": "",
		".nvm/v1/etc/npmrc":               "secret",
		".ssh/id":                         "secret",
		"loose.js":                        "",
		"package.json":                    "{}",
		"plain/package.json":              "{}",
		"plain/dist/main.js":              "",
		"private/package.json":            "{}",
		"private/.env":                    "secret",
		"private/dist/main.js":            "",
		"private/node_modules/b/b.js":     "",
		"repo/.git/HEAD":                  "",
		"repo/package.json":               "{}",
		"repo/bin/own":                    "#!",
		"repo/node_modules/.bin/c":        "-> ../c/c.js",
		"repo/node_modules/c/c.js":        "",
	}, ".local/bin", ".nvm/v1/bin")
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	check(os.WriteFile(filepath.Join(home, "repo/node_modules/c/c.js"), []byte("#!/usr/bin/env -S node\n"), 0o755))
	t.Chdir(filepath.Join(home, "repo"))

	const node = "~/.nvm/v1/bin ~/.nvm/v1/lib"
	for line, want := range map[string]string{
		"cat ../.ssh/id":             "[cat ../.ssh/id] [] []",
		"server ../plain":            "[server ../plain] [~/.local/bin/server] [~/.local/bin]",
		"bin/own":                    "[~/repo/bin/own] [~/repo/bin/own] []",
		"node ../.ssh/id":            "[node ../.ssh/id] [" + node + "] [~/.nvm/v1/bin]",
		"node ../loose.js":           "[node ~/loose.js] [" + node + " ~/loose.js] [~/.nvm/v1/bin]",
		"node ../plain/dist/main.js": "[node ~/plain/dist/main.js] [" + node + " ~/plain] [~/.nvm/v1/bin]",
		"node ../private/dist/main.js": "[node ~/private/dist/main.js] [" + node +
			" ~/private/package.json ~/private/node_modules ~/private/dist] [~/.nvm/v1/bin]",
		"node_modules/.bin/c": "[~/repo/node_modules/c/c.js] [~/repo/node_modules ~/repo/package.json " + node +
			"] [~/.nvm/v1/bin]",
	} {
		argv, found, err := toolchain.Command(t.Context(), strings.Fields(line))
		check(err)
		if got := strings.ReplaceAll(fmt.Sprint(argv, found.Mounts, found.Path), home, "~"); got != want {
			t.Errorf("%s:\n got %s\nwant %s", line, got, want)
		}
	}
	for _, program := range []string{"none", "./none", "../plain"} {
		if _, _, err := toolchain.Command(t.Context(), []string{program}); err == nil {
			t.Errorf("%s was taken for a program", program)
		}
	}
}
