package tasks

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

type compareOptions struct {
	io    *output.Streams
	api   client.Operations
	round round

	pick string
}

func newCompare(f *command.Factory) *cobra.Command {
	o := &compareOptions{io: f.IO, api: f.API, round: round{runs: f.Runs}}
	cmd := command.New(command.Spec{
		Use:   "compare [TASK]",
		Short: "Set the candidates of a run with --best-of side by side, or pick another",
		More: "A CANDIDATE is its number or its ID. With that ID, `mosaic task diff`, `log` and `steps` show its work. " +
			"Picking one makes its result the task's, and checks it again.",
		Example: "task compare 3f2a\n  mosaic task compare 3f2a --pick 2",
		Run:     onRun(f.Finder, o.run),
	})
	cmd.Flags().StringVar(&o.pick, "pick", "", "go on from this candidate")
	cmd.Flags().BoolVar(&o.round.detach, "detach", false, flags.DetachUsage)
	return cmd
}

func (o *compareOptions) run(ctx context.Context, view schemas.TaskView) error {
	request, p := timelineOf(view)
	candidates, err := o.api.ReadCandidates(ctx, request, p)
	if err != nil {
		return err
	}
	if len(candidates) == 0 {
		const text = "task %s has no candidates; `mosaic run --best-of N` starts one that has"
		return schemas.Refuse(schemas.ReasonMissingState, text, view.ID.Short())
	}
	if o.pick != "" {
		return o.choose(ctx, view, candidates)
	}
	const header = "CANDIDATE ID RANK MODEL RUN CHECKS REVIEW TESTS FLAGS SIZE COST TIME"
	return output.List(o.io, candidates, header, func(c schemas.Candidate) []string {
		words := flows.StandpointOf(c)
		return []string{
			strconv.Itoa(c.Candidate) + output.Choose(c.Chosen, " (chosen)", ""),
			c.TaskID.Short(),
			words.Rank,
			cmp.Or(string(c.Model), "-"),
			string(c.Status),
			words.Checks,
			words.Review,
			words.Tests,
			strconv.Itoa(c.Flags),
			words.Size,
			output.Spending(c.Usage),
			flows.Took(c.DurationMs),
		}
	})
}

func (o *compareOptions) choose(ctx context.Context, view schemas.TaskView, candidates []schemas.Candidate) error {
	const shortestID = 4
	named := slices.DeleteFunc(slices.Clone(candidates), func(c schemas.Candidate) bool {
		byID := len(o.pick) >= shortestID && strings.HasPrefix(string(c.TaskID), o.pick)
		return !byID && strconv.Itoa(c.Candidate) != o.pick
	})
	if len(named) != 1 {
		return exit.Usage("--pick takes a number from 1 to %d, or a candidate's ID, and not %q", len(candidates), o.pick)
	}
	return o.round.follow(ctx, view, func() error {
		p := schemas.RewindWorkspace{Thread: schemas.Thread{TaskID: view.ID}, Candidate: named[0].TaskID}
		went, err := o.api.RewindWorkspace(ctx, client.In(flows.ScopeOf(view)), p)
		tellNotUndone(o.io, went)
		return err
	})
}
