package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

// stage runs the demo's commands. After the first failure it does nothing more, and err says why.
type stage struct {
	rig        *harness.Rig
	interrupts chan os.Signal
	scenes     int
	err        error
}

func (s *stage) stopped() bool {
	if len(s.interrupts) > 0 {
		s.err = errors.New("interrupted")
	}
	return s.err != nil
}

func (s *stage) scene(title string) {
	if s.stopped() {
		return
	}
	s.scenes++
	fmt.Printf("\n\n=== %d. %s\n", s.scenes, title)
}

// show runs a command as the viewer would type it.
func (s *stage) show(line string) {
	if s.stopped() {
		return
	}
	fmt.Printf("\n$ %s\n", line)
	cmd := s.rig.Command("bash", "-c", line)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		s.err = fmt.Errorf("%s: %w", line, err)
	}
}

// expect runs a command unseen, and requires some words in its output.
func (s *stage) expect(line string, words ...string) {
	if s.stopped() {
		return
	}
	result := s.rig.Shell(line)
	for _, word := range words {
		if !strings.Contains(result.Stdout, word) {
			s.err = fmt.Errorf("%s is missing: %s", word, result)
		}
	}
}

// queue starts a task in the background, and returns its ID.
func (s *stage) queue(objective string) string {
	s.show(fmt.Sprintf("mosaic run %q %s --detach", objective, check))
	return s.taskFor(objective)
}

func (s *stage) taskFor(objective string) string {
	if s.stopped() {
		return ""
	}
	result := s.rig.Mosaic("task", "list", "--json", objective)
	tasks, err := harness.Lines[schemas.TaskView](result)
	if err != nil || len(tasks) != 1 {
		s.err = fmt.Errorf("there is not one such task: %s", result)
		return ""
	}
	return tasks[0].ID.Short()
}

// killOnceWritten kills the daemon when a file in any workspace has some text.
func (s *stage) killOnceWritten(name, text string) {
	hasText := func(path string) bool {
		content, _ := os.ReadFile(path) // one that has gone meanwhile has none
		return strings.Contains(string(content), text)
	}
	written := harness.Eventually(func() bool {
		paths, _ := filepath.Glob(filepath.Join(s.rig.Paths().Data, "workspaces/*/*", name)) // the pattern is valid
		return s.stopped() || slices.ContainsFunc(paths, hasText)
	})
	if s.stopped() {
		return
	}
	fmt.Printf("\n$ kill -9 %d\n", s.rig.Paths().Holder())
	if !written || !s.rig.Kill() {
		s.err = errors.New("the daemon was not killed in the middle of the command")
	}
}
