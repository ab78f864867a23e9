package toolchain

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/sandbox/packages"
)

var (
	interpreterName = lazy.Regexp(`^(node(js)?|deno|bun|tsx|python[0-9.]*|ruby|perl|php|java|(ba|da|z)?sh)$`)
	scriptName      = lazy.Regexp(`^[^-].*\.([cm]?[jt]s|py|rb|pl|php|jar|sh)$`)
)

// Command says what a sandbox needs in order to run a command line as the caller's shell would: its program, that
// program's interpreter, and its script. It returns the line with those named as the sandbox sees them. It runs none
// of them, and never shows a folder only because an argument names it.
func Command(ctx context.Context, argv []string) ([]string, Found, error) {
	h := newHost()
	argv = slices.Clone(argv)
	program := h.unshim(ctx, h.look(argv[0]))
	isPath := strings.Contains(argv[0], "/")
	if isPath {
		program, _ = filepath.Abs(argv[0]) // if that fails, so does the next step
	}
	if _, err := exec.LookPath(program); err != nil && isPath {
		return nil, Found{}, fmt.Errorf("%s is not a program that you can run; check the path and its mode", argv[0])
	} else if err != nil {
		return nil, Found{}, fmt.Errorf("there is no program %s on your PATH; install it, or give its path", argv[0])
	}

	var found Found
	seenAt := h.mountRunnable(&found, program)
	if isPath {
		argv[0] = seenAt
	} else if !inSystem(seenAt) || len(found.Path) > 0 {
		addPath(&found, filepath.Dir(seenAt))
	}
	if interpreter := h.interpreterOf(ctx, program); interpreter != "" {
		addPath(&found, filepath.Dir(h.mountRunnable(&found, interpreter)))
	}
	if interpreterName().MatchString(filepath.Base(program)) {
		if i := slices.IndexFunc(argv[1:], isScript); i >= 0 {
			argv[i+1] = h.mountScript(&found, resolved(argv[i+1]))
		}
	}
	return argv, found, nil
}

// isScript also takes a link to one, such as those in node_modules/.bin.
func isScript(word string) bool {
	info, err := os.Stat(word)
	return err == nil && info.Mode().IsRegular() && scriptName().MatchString(resolved(word))
}

// mountRunnable shows a program with what it is made of, and returns where the sandbox has it.
func (h host) mountRunnable(f *Found, program string) string {
	program = filepath.Join(resolved(filepath.Dir(program)), filepath.Base(program))
	target := resolved(program)
	// The owner has named this program, so it is shown even if it lies in the checkout.
	named := h
	named.checkout = ""
	for _, file := range []string{program, target} {
		if environment := filepath.Dir(filepath.Dir(file)); isEnvironment(environment) {
			named.mountEnvironment(f, environment)
			return file
		}
	}
	if strings.Contains(target, "/node_modules/") || scriptName().MatchString(target) {
		h.mountScript(f, target)
	}
	if within(target, h.checkout) {
		named.mount(f, target)
		return target
	}
	if h.mountProgram(f, program, pythonParts...) && filepath.Base(target) != filepath.Base(program) {
		return program // it may go by the name of the link
	}
	return target
}

// mountEnvironment shows a virtual environment of Python, and the interpreter that it was made with.
func (h host) mountEnvironment(f *Found, dir string) {
	python := Found{Mounts: f.Mounts}
	h.mountPrefix(&python, dir)
	h.mountPython(&python, packages.Interpreter(dir))
	if link, err := os.Readlink(filepath.Join(dir, "bin/python")); err == nil && filepath.IsAbs(link) {
		h.mountPrefix(&python, filepath.Dir(filepath.Dir(link)), pythonParts...)
	}
	f.Mounts = python.Mounts
}

// mountScript shows a script with its package, if that is safe to show, and the modules that Node would find for it.
func (h host) mountScript(f *Found, script string) string {
	named := h
	named.checkout = ""
	if outside, _, isModule := strings.Cut(script, "/node_modules/"); isModule {
		named.mount(f, filepath.Join(outside, "node_modules"))
	}
	named.mount(f, script)
	for dir := filepath.Dir(script); dir != "/" && !within(h.home, dir); dir = filepath.Dir(dir) {
		manifest := filepath.Join(dir, "package.json")
		hasModules := exists(filepath.Join(dir, "node_modules"))
		if !hasModules && !exists(manifest) && !exists(filepath.Join(dir, "pyproject.toml")) {
			continue
		}
		if exists(filepath.Join(dir, ".env")) || !h.mount(f, dir) {
			named.mount(f, manifest)
			named.mount(f, filepath.Join(dir, "node_modules"))
			if own := filepath.Dir(script); own != dir {
				h.mount(f, own)
			}
		}
		break
	}
	return script
}

// interpreterOf gives the program that a script's first line names, or "".
func (h host) interpreterOf(ctx context.Context, program string) string {
	file, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	first, _ := bufio.NewReader(file).ReadSlice('\n') // as much as there is
	line, isScript := strings.CutPrefix(string(first), "#!")
	words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return strings.HasPrefix(word, "-") })
	if !isScript || len(words) == 0 {
		return ""
	}
	if filepath.Base(words[0]) == "env" && len(words) > 1 {
		return h.unshim(ctx, h.look(words[1]))
	}
	if _, err := exec.LookPath(words[0]); err != nil || !filepath.IsAbs(words[0]) {
		return ""
	}
	return words[0]
}
