package cli

import (
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

// pathOf takes a workspace path as people type it. The root is empty.
func pathOf(typed string) schemas.Path {
	if clean := path.Clean(strings.TrimPrefix(typed+"/", "/workspace/")); clean != "." && typed != "" {
		return schemas.Path(clean)
	}
	return ""
}

func (a *app) fileCommands() *cobra.Command {
	look := func(scope schemas.Scope, view schemas.FileView, args []string) (schemas.Files, error) {
		if err := a.remakeMain(scope); err != nil {
			return schemas.Files{}, err
		}
		return ask[schemas.Files](a, on(schemas.OpFileRead, scope), schemas.ReadFile{View: view, Path: pathOf(strings.Join(args, ""))})
	}
	change := func(scope schemas.Scope, args []string, p schemas.ChangeFile) error {
		current, err := look(scope, schemas.ViewDigest, args)
		if err == nil {
			p.ExpectedDigest = &current.Digest
		} else if p.Action == schemas.FileDelete || schemas.ReasonOf(err) != schemas.ReasonMissingState {
			return err
		}
		assignment, err := a.adHoc(scope, defaultAgent)
		p.Path = pathOf(args[0])
		if err != nil {
			return err
		}
		a.warnOfAuthorship(scope)
		return a.printOutcome(ask[schemas.FileOutcome](a, under(schemas.OpFileChange, assignment), p))
	}
	return group("file", "Read and change files in a workspace",
		a.command("list [PATH]", "List a folder", "file list src", inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error {
			files, err := look(scope, schemas.ViewListing, args)
			if err != nil {
				return err
			}
			return list(a, files.Entries, "NAME TYPE BYTES", func(e schemas.Listed) []string { return []string{e.Name, e.Type, fmt.Sprint(e.Size)} })
		})),
		a.command("read PATH", "Print a file", "file read go.mod", inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error {
			files, err := look(scope, schemas.ViewContents, args)
			if err != nil {
				return err
			} else if a.json {
				return a.out.json(files)
			}
			return a.out.content(files.Content)
		})),
		a.command("put PATH", "Create or replace a file with stdin", "file put notes.md < notes.md", inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error {
			upload, err := a.uploadStream(os.Stdin)
			if err != nil {
				return err
			}
			return change(scope, args, schemas.ChangeFile{Action: schemas.FilePut, Content: &schemas.Body{Staged: upload.Staged}})
		})),
		a.command("delete PATH", "Delete a file", "file delete notes.md", inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error {
			return change(scope, args, schemas.ChangeFile{Action: schemas.FileDelete})
		})))
}

func (a *app) printOutcome(outcome schemas.FileOutcome, err error) error {
	if err != nil {
		return err
	}
	return a.result(outcome, func() {
		a.printEffects(outcome.Files)
		for _, name := range outcome.Unrestored {
			if name == ".git" {
				a.err.styled(yellow, "could not restore .git; `mosaic workspace sync`, or `task update` for a task, makes it anew")
			} else {
				a.err.styled(yellow, "could not restore %s: ignored and very large files are not stored", name)
			}
		}
	})
}

func (a *app) printEffects(files []schemas.FileEffect) {
	var rows [][]string
	for _, file := range files {
		rows = append(rows, []string{string(file.Kind), file.Path})
	}
	a.out.table("CHANGE PATH", rows)
}
