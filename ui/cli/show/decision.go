package show

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/patchfile"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

func hasLanded(view schemas.TaskView) bool { return view.Landing.Done() && view.Landing.Commit != "" }

var headlines = map[schemas.WorkState]string{
	schemas.StateLanded:          "has landed",
	schemas.StateFailed:          "has failed",
	schemas.StateNoChange:        "made no change",
	schemas.StateDeadLetter:      "is a dead letter",
	schemas.StateGivenUp:         "was given up",
	schemas.StateStopped:         "was stopped",
	schemas.StateRejected:        "was rejected",
	schemas.StatePlanned:         "has made a plan",
	schemas.StateWaitingAnswer:   "waits for your answer",
	schemas.StateWaitingApproval: "waits for your approval",
	schemas.StateWaitingQuota:    "waits for quota",
	schemas.StateWaitingDisk:     "waits for disk space",
	schemas.StateUnknownEffect:   "has an unknown effect",
	schemas.StateHostAway:        "waits for its host",
}

func headline(state schemas.WorkState) string { return cmp.Or(headlines[state], "is "+string(state)) }

// printStanding says why a task stands as it does, and whose move it is.
func printStanding(out *output.Printer, view schemas.TaskView) {
	out.Styled(output.Bold, "Task %s %s", view.ID, headline(view.Standing.State))
	out.Field(output.Choose(view.Standing.Awaits == schemas.PartyPerson, "needs you", "why"), view.Standing.Why)
}

func printReviews(out *output.Printer, view schemas.TaskView) {
	for _, review := range view.Reviews {
		line := fmt.Sprintf("%sed by %s, %s", review.Verdict, review.By.ID, output.Clock(review.Time))
		if review.Tree != view.Result.Tree {
			line += ", in an earlier round"
		}
		out.Field("verdict", strings.TrimSuffix(line+": "+string(review.Reason), ": "))
	}
}

// A long account keeps its end as well as its start, since that is where an agent says what it could not verify.
const (
	accountHead = 16
	accountTail = 8
)

// printAccount quotes what the agent said of its result, and says what a person has dropped since.
func printAccount(out *output.Printer, view schemas.TaskView) {
	if view.EarlierRound {
		return
	}
	if account := strings.TrimSpace(view.Summary); account != "" {
		lines := strings.Split(inert.Text(account), "\n")
		if more := len(lines) - accountHead - accountTail; more > 1 {
			gap := fmt.Sprintf("[%d more lines, which `mosaic task log %s` shows]", more, view.ID.Short())
			lines = append(append(lines[:accountHead:accountHead], gap), lines[len(lines)-accountTail:]...)
		}
		out.Field("agent says", "| "+strings.Join(lines, "\n| "))
	}
	if view.Run == nil {
		return
	}
	for _, said := range view.Run.Unread {
		if said.Kind == schemas.RemarkDrop {
			out.Field("since then", fmt.Sprint(said.From.ID, " ", inert.Line(said.Text, 200)))
		}
	}
}

func totalLine(result schemas.Result) string {
	files := output.Count(result.FileCount, "file")
	if result.FileCount < 2 {
		return files
	}
	return fmt.Sprintf("%s (+%d -%d)", files, result.Added, result.Deleted)
}

func printLanding(out *output.Printer, view schemas.TaskView) {
	landing := view.Landing
	if landing == nil {
		return
	}
	var names []schemas.ID
	for _, actor := range landing.AcceptedBy {
		names = append(names, actor.ID)
	}
	if names != nil {
		out.Field("accepted", "by "+output.Join(names, " and "))
	}
	if hasLanded(view) {
		where := fmt.Sprintf("as %.8s on %s, by %s", landing.Commit, landing.Branch, landing.LandedBy.ID)
		out.Field("landed", where+output.Choose(names == nil, ", without independent acceptance", ""))
	}
}

// surroundings are what only this person's machine knows of a result. Each is empty if there is nothing to say.
type surroundings struct{ news, checkout string }

// surroundingsOf leaves out what cannot be worked out, as in a folder that is no checkout of the project.
func (r Runs) surroundingsOf(ctx context.Context, view schemas.TaskView) (here surroundings) {
	if !flows.AwaitsLanding(view) {
		return here
	}
	here.news = r.newsOf(ctx, view)
	c, err := r.Checkout.Find(ctx)
	if err != nil {
		return here
	}
	target, err := c.Target(ctx)
	if err != nil {
		return here
	}
	if standing, err := flows.StandingOf(ctx, c, target, r.Transfers.Download, view); err == nil {
		here.checkout = standing.String()
	}
	return here
}

func (here surroundings) print(out *output.Printer) {
	out.Field("new", here.news)
	out.Field("checkout", here.checkout)
}

// newsOf says what has changed since the round that was last read, until the patch has been read again.
func (r Runs) newsOf(ctx context.Context, view schemas.TaskView) string {
	shown := r.Notes.Of(view.Ref)
	if shown.Earlier == "" || shown.Read == view.Result.Tree {
		return ""
	}
	view, err := r.Finder.Task(ctx, string(view.ID)) // only that has its rounds
	round, known := flows.RoundOf(view, shown.Earlier)
	if err != nil || !known {
		return ""
	}
	news, err := r.Since(ctx, view, round)
	if err != nil {
		return ""
	}
	files := patchfile.Summary(news)
	if files == nil {
		return "nothing, since the round that you last read"
	}
	return fmt.Sprintf("since the round that you last read: %s\n`mosaic task diff --new %s` shows only that",
		output.SomeOf(files, len(files)), view.ID.Short())
}

// Since returns what a task's result changes and an earlier round did not, as a patch to read.
func (r Runs) Since(ctx context.Context, view schemas.TaskView, round schemas.Round) (string, error) {
	return flows.Download(r.Transfers.Download).Since(ctx, view, round)
}
