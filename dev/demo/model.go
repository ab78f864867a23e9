package main

import (
	"context"
	"strings"

	"github.com/mosaic-agents/mosaic/dev/scripted"
)

// The three tasks.
const (
	repair  = "Median is wrong for an even count"
	speedUp = "Make Median faster"
	addMean = "Add Mean"
)

// news is the line that the command which is cut short appends. A second run of it would leave two.
const news = "- Add Mean."

const lastTest = "func TestMedianLeaves"

const evenTest = `func TestMedianOfAnEvenCount(t *testing.T) {
	if got := Median([]float64{4, 1, 3, 2}); got != 2.5 {
		t.Errorf("got %v, want 2.5", got)
	}
}

`

const evenCase = `middle := len(sorted) / 2
	if len(sorted)%2 == 0 {
		return (sorted[middle-1] + sorted[middle]) / 2
	}
	return sorted[middle]`

const mean = `package stats

// Mean returns the average of the samples, which must not be empty.
func Mean(samples []float64) float64 {
	sum := 0.0
	for _, sample := range samples {
		sum += sample
	}
	return sum / float64(len(samples))
}
`

var scripts = map[string]scripted.Script{
	repair: scripted.Steps(
		saying("First, a test that shows it.", edit("stats_test.go", lastTest, evenTest+lastTest)),
		scripted.Bash("go test ./..."),
		saying("It takes the upper middle sample.", edit("stats.go", "return sorted[len(sorted)/2]", evenCase)),
		scripted.Bash("go test ./..."),
		scripted.Say("Average the two middle samples of an even count"),
	),
	speedUp: scripted.Steps(
		edit("stats.go", "slices.Clone(samples)", "samples"),
		scripted.Bash("go test ./..."),
		edit("stats_test.go", "samples[0] != 9", "len(samples) != 3"),
		scripted.Say("Median no longer makes a copy. All tests pass."),
	),
	addMean: scripted.Steps(
		scripted.Use("write", map[string]any{"path": "mean.go", "content": mean}),
		scripted.Bash("echo '"+news+"' >> NEWS.md && sleep 600"),
		saying("That was cut short, and I am told that it changed NEWS.md.", scripted.Bash("cat NEWS.md")),
		scripted.Say("Add Mean, with a line in the news"),
	),
}

// model follows the script of the task that a conversation begins with.
func model(ctx context.Context, request scripted.Request) scripted.Reply {
	for objective, script := range scripts {
		if strings.HasPrefix(request.Messages[0].Text, objective) {
			return script(ctx, request)
		}
	}
	return scripted.Say("The demo has no script for this task.")
}

func saying(text string, reply scripted.Reply) scripted.Reply {
	reply.Text = text
	return reply
}

func edit(path, oldText, newText string) scripted.Reply {
	edits := []map[string]string{{"oldText": oldText, "newText": newText}}
	return scripted.Use("edit", map[string]any{"path": path, "edits": edits})
}
