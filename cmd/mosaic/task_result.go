package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/checkout"
	"github.com/mosaic-agents/mosaic/internal/inert"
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
	return a.onResult("diff", "Print a task's result as a patch for git apply", "diff 3f2a | git apply", func(_ schemas.TaskView, result schemas.Result) error {
		patch, err := a.artifact(result.Scope, result.PatchRef)
		switch {
		case err != nil:
			return err
		case a.json:
			return a.out.json(struct {
				schemas.Result
				Patch string `json:"patch"`
			}{result, string(patch)})
		case len(patch) == 0:
			a.err.line("The result changes no file.")
		case !a.out.terminal:
			return a.out.content(patch)
		}
		a.out.diff(string(patch))
		return nil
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

func (a *app) taskBranch() *cobra.Command {
	var force bool
	cmd := a.onResult("branch", "Make the branch mosaic/<task id> in this checkout, with the result as one commit", "branch 3f2a", func(view schemas.TaskView, result schemas.Result) error {
		c, err := checkout.Find(a.ctx)
		if err != nil {
			return err
		}
		patch, err := a.artifact(result.Scope, result.PatchRef)
		if err != nil {
			return err
		}
		name := "mosaic/" + string(view.ID)
		commit, err := c.Branch(a.ctx, name, checkout.Change{Base: result.Base, Tree: result.GitTree, Patch: patch, Message: commitMessage(view)}, force)
		if err != nil {
			return err
		}
		if view.Verification == schemas.ChecksFailed || view.Verification == schemas.ChecksPending {
			a.err.styled(yellow, "This result has not passed its checks.")
		}
		return a.result(map[string]string{"branch": name, "commit": commit}, func() {
			a.out.line("%s", name)
			a.err.line("Your files and HEAD are as they were. To take the work: git merge %s", name)
		})
	})
	cmd.Flags().BoolVar(&force, "force", false, "replace the branch if it holds something else")
	return cmd
}

func commitMessage(view schemas.TaskView) string {
	purpose := inert.Text(strings.TrimSpace(string(view.Purpose)))
	first, _, _ := strings.Cut(purpose, "\n")
	message := inert.Line(first, 72)
	if message != purpose {
		message += "\n\n" + purpose
	}
	return fmt.Sprintf("%s\n\nMosaic-Task: %s\n", message, view.ID)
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
		if tree != "" {
			result.Tree = schemas.Digest(tree)
		}
		return a.thenShow(view, on(schemas.OpTaskAccept, result.Scope), schemas.AcceptTask{TaskRef: view.Ref, Tree: result.Tree, Verdict: verdict, Reason: schemas.Text(reason)})
	})
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the record and for the agent")
	cmd.Flags().StringVar(&tree, "tree", "", "refuse unless the result is still this tree digest")
	return cmd
}
