package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/checkout"
	"github.com/mosaic-agents/mosaic/internal/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

const forceUsage = "replace the branch even if you have changed it"

func (a *app) taskBranch() *cobra.Command {
	var force bool
	cmd := a.onResult("branch", "Make the branch mosaic/TASK in this checkout, with the result as one commit", "branch 3f2a", func(view schemas.TaskView, result schemas.Result) error {
		c, err := checkout.Find(a.ctx)
		if err != nil {
			return err
		}
		a.workspace = "" // its prerequisites lie in workspaces of their own
		own := schemas.Layer{TaskRef: &view.Ref, PatchRef: result.PatchRef, GitTree: result.GitTree, SubmittedAt: result.SubmittedAt}
		own.Source.Commit = result.Base
		commits := map[schemas.GitObject]string{}
		for _, layer := range result.BuildsOn {
			if commits[layer.GitTree], err = a.commit(c, layer, commits); err != nil {
				return err
			}
			own.After = append(own.After, layer.GitTree)
		}
		commit, err := a.commit(c, own, commits)
		if err != nil {
			return err
		}
		if view.Verification == schemas.ChecksFailed || view.Verification == schemas.ChecksPending {
			a.err.styled(yellow, "This result has not passed its checks.")
		}
		return a.branch(c, "mosaic/"+string(view.ID), commit, force)
	})
	cmd.Flags().BoolVar(&force, "force", false, forceUsage)
	return cmd
}

// commit makes the commit of one task's result, on top of those that it builds on.
func (a *app) commit(c checkout.Checkout, layer schemas.Layer, commits map[schemas.GitObject]string) (string, error) {
	task, err := existing[schemas.Task](a, layer.TaskRef.Scope, layer.TaskRef.ID)
	if err != nil {
		return "", err
	}
	change := checkout.Change{Base: layer.Source.Commit, Tree: layer.GitTree, At: layer.SubmittedAt.Time(), Message: commitMessage(task)}
	for _, tree := range layer.After {
		change.After = append(change.After, commits[tree])
	}
	if change.Patch, err = a.artifact(task.Scope.Project(), layer.PatchRef); err != nil {
		return "", err
	}
	return c.Commit(a.ctx, change)
}

func (a *app) branch(c checkout.Checkout, name, commit string, force bool) error {
	if err := c.Branch(a.ctx, name, commit, force); err != nil {
		return err
	}
	return a.result(branchResult{name, commit}, func() {
		a.out.line("%s", name)
		a.err.line("Your files and HEAD are as they were. To take the work: git merge %s", name)
	})
}

func commitMessage(task schemas.Typed[schemas.Task]) string {
	purpose := inert.Text(strings.TrimSpace(string(task.Payload.Purpose)))
	first, _, _ := strings.Cut(purpose, "\n")
	message := inert.Line(first, 72)
	if message != purpose {
		message += "\n\n" + purpose
	}
	return fmt.Sprintf("%s\n\nMosaic-Task: %s\n", message, task.ID)
}
