package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mosaic-agents/mosaic/internal/formats/screen"
)

type bashArguments struct {
	Command    string
	Timeout    float64
	Background bool
	room       int
}

func (a *bashArguments) subject() string { return a.Command }
func (a *bashArguments) fitTo(room int)  { a.room = room }

func (a *bashArguments) serve(ctx context.Context, backend Backend) (Answer, error) {
	const longest = 365 * 24 * time.Hour // keeps the conversion from overflowing
	switch {
	case strings.TrimSpace(a.Command) == "":
		return Answer{}, errors.New("command is empty")
	case strings.ContainsRune(a.Command, 0):
		return Answer{}, errors.New(`a script cannot hold a NUL character; have printf '\0' produce it`)
	case a.Timeout < 0:
		return Answer{}, errors.New("timeout must be a positive number of seconds")
	}
	timeout := time.Duration(min(a.Timeout, longest.Seconds()) * float64(time.Second))
	if a.Background {
		return a.start(ctx, backend, timeout)
	}
	output, err := backend.Run(ctx, a.Command, timeout)
	if err != nil {
		return Answer{}, err
	}
	return answerOf(output, a.room), nil
}

func answerOf(output Output, room int) Answer {
	notes := output.Notes
	if output.Status != "" {
		notes = slices.Concat([]string{output.Status}, notes)
	}
	text := cmp.Or(abridge(output, roomBeside(room, notes)), "(no output)")
	answer := success(annotate(text, notes...), cmp.Or(output.Status, "exit 0"))
	answer.IsError = output.Status != ""
	return answer
}

// Of long output the end gets the larger share, since verdicts come last.
const (
	headShare = 5
	headLines = maxLines / headShare
	tailLines = maxLines - headLines
)

// abridge gives output as a terminal would show it, less its middle if that is more than room.
func abridge(output Output, room int) string {
	var head, tail string
	var total int64
	if output.Omitted == 0 {
		head = screen.Render(slices.Concat(output.Head, output.Tail))
		if lines := splitLines(head); fitting(lines, room) == len(lines) {
			return head
		}
		tail = head
		total = int64(len(head))
	} else {
		head = screen.Render(output.Head)
		tail = screen.Render(output.Tail)
		total = int64(len(head)+len(tail)) + output.Omitted
	}
	head = beginning(head, room/headShare)
	tail = ending(tail, room-room/headShare)
	omitted := total - int64(len(head)+len(tail))
	return fmt.Sprintf("%s\n[… %d bytes omitted; to see them, filter the output or send it to a file …]\n%s",
		strings.TrimSuffix(head, "\n"), omitted, tail)
}

// beginning returns the first lines of text, or part of the first if it is very long.
func beginning(text string, headBytes int) string {
	lines := splitLines(prefix(text, headBytes))
	if n := len(lines); n > 1 && len(lines[n-1]) < headBytes/2 && !strings.HasSuffix(lines[n-1], "\n") {
		lines = lines[:n-1]
	}
	return strings.Join(lines[:min(len(lines), headLines)], "")
}

// ending returns the last lines of text, or part of the last if it is very long.
func ending(text string, tailBytes int) string {
	start := max(0, len(text)-tailBytes)
	for limit := start + utf8.UTFMax; start < min(limit, len(text)) && !utf8.RuneStart(text[start]); {
		start++
	}
	lines := splitLines(text[start:])
	if start > 0 && len(lines) > 1 && len(lines[0]) < tailBytes/2 {
		lines = lines[1:]
	}
	return strings.Join(lines[max(0, len(lines)-tailLines):], "")
}
