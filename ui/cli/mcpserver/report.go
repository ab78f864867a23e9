package mcpserver

import (
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/testlines"
	"github.com/mosaic-agents/mosaic/schemas"
)

// headline is a task in a listing.
type headline struct {
	Task   string `json:"task"`
	Title  string `json:"title"`
	State  string `json:"state"`
	Why    string `json:"why"`
	Awaits string `json:"awaits" jsonschema:"mosaic while it moves by itself, person if someone must act, or nobody"`
	Next   string `json:"next,omitempty" jsonschema:"the command for the user to type"`
}

// report is all that a client is told of a task.
type report struct {
	headline
	Checks    []string  `json:"checks,omitempty"`
	Tests     []string  `json:"tests,omitempty" jsonschema:"what its tests prove"`
	Files     []string  `json:"files,omitempty" jsonschema:"the first of the changed files"`
	FileCount int       `json:"fileCount,omitempty"`
	Summary   string    `json:"summary,omitempty" jsonschema:"its agent's own account"`
	Question  *question `json:"question,omitempty"`
	CostUSD   float64   `json:"costUsd"`
}

type question struct {
	ID   string `json:"questionId"`
	Text string `json:"text"`
}

const (
	maxFiles     = 100
	maxTextBytes = 8000
)

func headlineOf(task schemas.TaskView) headline {
	first, _, _ := strings.Cut(strings.TrimSpace(string(task.Purpose)), "\n") // a text of one line is its own first
	return headline{
		Task:   string(task.ID),
		Title:  inert.Line(first, 120),
		State:  string(task.Standing.State),
		Why:    inert.Clip(task.Standing.Why, maxTextBytes),
		Awaits: string(task.Standing.Awaits),
		Next:   task.Standing.Next,
	}
}

func reportOf(task schemas.TaskView) report {
	r := report{headline: headlineOf(task)}
	if run := task.Run; run != nil {
		r.CostUSD = run.Usage.CostUSD
		if run.QuestionID != "" {
			r.Question = &question{ID: string(run.QuestionID), Text: inert.Clip(run.Question, maxTextBytes)}
		}
	}
	result := task.Result
	if result == nil || task.EarlierRound {
		return r
	}
	r.Summary = inert.Clip(task.Summary, maxTextBytes)
	r.FileCount = result.FileCount
	for _, check := range result.Checks {
		outcome := map[bool]string{true: "passed", false: "failed"}[check.Passed]
		r.Checks = append(r.Checks, outcome+": "+inert.Line(string(check.Script), 200))
	}
	for _, line := range testlines.Of(result) {
		r.Tests = append(r.Tests, line.Text)
	}
	for _, file := range result.Files[:min(len(result.Files), maxFiles)] {
		r.Files = append(r.Files, fmt.Sprintf("%s +%d -%d", file.Path, file.Added, file.Deleted))
	}
	return r
}
