package branch

import (
	"context"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/commitmessage"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
)

const (
	// styleSample is how many of the latest commits show a repository's style.
	styleSample = 50
	// maxAccountBytes bounds what a commit's message takes of one account.
	maxAccountBytes = 12 << 10
)

// Messages words the commits of results.
type Messages struct {
	style     commitmessage.Style
	transfers connect.Transfers
}

// MessagesIn reads the style of a checkout's log.
func MessagesIn(ctx context.Context, c checkout.Checkout, transfers connect.Transfers) Messages {
	return Messages{commitmessage.StyleOf(c.Log().Messages(ctx, styleSample)), transfers}
}

// Of words the commit of a task's result. It holds the rounds after the one at a place, which is -1 for all.
func (m Messages) Of(ctx context.Context, task schemas.TaskView, after int) (string, error) {
	change := commitmessage.Change{Purpose: string(task.Purpose)}
	var last schemas.ArtifactRef
	for _, round := range task.Rounds[after+1:] {
		if round.SummaryRef == nil || *round.SummaryRef == last {
			continue
		}
		last = *round.SummaryRef
		account, err := m.transfers.Artifact(ctx, task.Result.Scope, last)
		if err != nil {
			return "", err
		}
		change.Accounts = append(change.Accounts, string(account))
	}
	change.Accounts = append(change.Accounts, inert.Clip(strings.TrimSpace(task.Summary), maxAccountBytes))
	for _, file := range task.Result.Files {
		change.Paths = append(change.Paths, file.Path)
	}
	return m.style.Compose(change), nil
}
