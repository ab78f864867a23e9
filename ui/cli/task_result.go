package cli

import (
	"cmp"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/formats/patchfile"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) onResult(verb, short, example string, run func(schemas.TaskView, schemas.Result) error) *cobra.Command {
	return a.onTask(verb, short, example, func(view schemas.TaskView) error {
		if view.Result == nil {
			return schemas.Refuse(schemas.ReasonMissingState, "task %[1]s has submitted no result; `mosaic task show %[1]s` says where it stands", view.ID.Short())
		}
		return run(view, *view.Result)
	})
}

func (a *app) taskDiff() *cobra.Command {
	return a.onResult("diff", "Print a task's result as a patch for git apply", "diff 3f2a | git apply", func(view schemas.TaskView, result schemas.Result) error {
		a.saw(view.Ref, sight{Tree: result.Tree})
		if result.FileCount == 0 && !a.json {
			a.err.line("The result changes no file.")
		}
		return a.printPatch(result.Scope, result.PatchRef, func(patch string) error { return a.out.json(taskDiffResult{result, patch}) })
	})
}

// printPatch passes a patch on exactly in a pipe. On a terminal it is in colour, and has no binary data.
func (a *app) printPatch(scope schemas.Scope, ref schemas.ArtifactRef, printJSON func(patch string) error) error {
	switch {
	case a.json:
		patch, err := a.artifact(scope, ref)
		if err != nil {
			return err
		}
		return printJSON(string(patch))
	case !a.out.terminal:
		return a.copyArtifact(&content{printer: a.out}, scope, ref)
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(a.copyArtifact(writer, scope, ref)) }()
	return patchfile.Each(reader, func(part []byte) bool {
		a.out.diff(string(part))
		return true
	})
}

func (p *printer) diff(patch string) {
	inHunk := false
	for line := range strings.Lines(patch) {
		inHunk = strings.HasPrefix(line, "@@") || inHunk && !strings.HasPrefix(line, "diff ")
		if inHunk {
			p.text(map[byte]style{'@': cyan, '+': green, '-': red}[line[0]], line)
		} else {
			p.text(bold, line)
		}
	}
}

func (a *app) taskVerdict(verdict schemas.Judgement) *cobra.Command {
	var reason, tree string
	short, example := "Accept a task's result", "accept 3f2a"
	if verdict == schemas.Reject {
		short, example = "Send a task's result back; retry then tells the agent why", `reject 3f2a --reason "handle the empty list too"`
	}
	cmd := a.onResult(string(verdict), short, example, func(view schemas.TaskView, result schemas.Result) error {
		if verdict == schemas.Reject && strings.TrimSpace(reason) == "" {
			reason = "No reason was given. Look over the work for what it lacks."
		}
		p := schemas.AcceptTask{TaskRef: view.Ref, Tree: schemas.Digest(tree), Verdict: verdict, Reason: schemas.Text(reason)}
		if tree == "" {
			var err error
			if p.TaskRef, err = asSeen[schemas.Task](a, view.Ref); err != nil {
				return err
			}
			p.Tree = cmp.Or(a.seen(view.Ref).Tree, result.Tree)
		}
		err := a.thenShow(view, on(schemas.OpTaskAccept, result.Scope), p)
		if p.TaskRef != view.Ref {
			return lookAgain(err, "task show "+view.ID.Short())
		}
		return err
	})
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the record and for the agent")
	cmd.Flags().StringVar(&tree, "tree", "", "refuse unless the result is this tree digest, in place of the one that you were last shown")
	return cmd
}
