package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

// binding is what init saves for a checkout, outside it. The broker never infers a scope from a path.
type binding struct {
	Repository string     `json:"repository"`
	Project    schemas.ID `json:"project"`
	Workspace  schemas.ID `json:"workspace"`
}

const (
	defaultWorkspace schemas.ID = "main"
	defaultAgent     schemas.ID = "coder"
)

func (a *app) bindingFile(c checkout.Checkout) string {
	return filepath.Join(a.home.Config, "checkouts", fmt.Sprintf("%.16s.json", schemas.DigestOf([]byte(c.Repository)).Hex()))
}

// bindingOf returns the zero binding for a checkout that was never set up.
func (a *app) bindingOf(c checkout.Checkout) (b binding, err error) {
	content, err := os.ReadFile(a.bindingFile(c))
	if errors.Is(err, fs.ErrNotExist) {
		return b, nil
	} else if err == nil && json.Unmarshal(content, &b) != nil {
		err = fmt.Errorf("%s is damaged; remove it and run `mosaic init --project ID`", a.bindingFile(c))
	}
	return b, err
}

// boundProjects lists the projects of all checkouts that were set up.
func (a *app) boundProjects() (projects []schemas.ID, err error) {
	dir := filepath.Join(a.home.Config, "checkouts")
	files, err := fs.Glob(os.DirFS(dir), "*.json")
	for _, file := range files {
		var b binding
		if content, err := os.ReadFile(filepath.Join(dir, file)); err != nil {
			return nil, err
		} else if json.Unmarshal(content, &b) == nil {
			projects = append(projects, b.Project)
		}
	}
	return projects, err
}

func (a *app) bind(c checkout.Checkout, project schemas.ID) error {
	content, err := json.Marshal(binding{Repository: string([]rune(c.Repository)), Project: project, Workspace: defaultWorkspace})
	if err := cmp.Or(err, os.MkdirAll(filepath.Dir(a.bindingFile(c)), 0o700)); err != nil {
		return err
	}
	return durable.WriteFile(a.bindingFile(c), append(content, '\n'), 0o600)
}

var errUnbound = usage("no project is set up here; run `mosaic init` in a git checkout, or pass --project")

// workspaceScope is the workspace that the flags name, or else the one saved for this checkout.
func (a *app) workspaceScope() (schemas.Scope, error) {
	saved := binding{Project: schemas.ID(a.project), Workspace: defaultWorkspace}
	if a.project == "" {
		c, err := checkout.Find(a.ctx)
		if err == nil {
			saved, err = a.bindingOf(c)
		}
		if errors.Is(err, checkout.ErrNone) || err == nil && saved.Project == "" {
			err = errUnbound
		}
		if err != nil {
			return schemas.Scope{}, err
		}
	}
	scope := schemas.InWorkspace(saved.Project, cmp.Or(schemas.ID(a.workspace), saved.Workspace))
	if a.resolved[scope].Kind == "" {
		whole, err := a.complete(scope)
		if err != nil {
			return scope, err
		}
		a.resolved = map[schemas.Scope]schemas.Scope{scope: whole}
	}
	return a.resolved[scope], nil
}

// complete looks up what --project and --workspace name, so that a prefix works and a slip is not an
// empty list. A caller who may not look, or who would spend a delegation on it, is taken at their word.
func (a *app) complete(scope schemas.Scope) (_ schemas.Scope, err error) {
	if a.project != "" && a.socket == "" && a.delegation == "" {
		scope.ProjectID, err = completeID[schemas.Project](a, schemas.System(), a.project)
	}
	if err == nil && a.workspace != "" && a.delegation == "" {
		scope.WorkspaceID, err = completeID[schemas.Workspace](a, scope.Project(), a.workspace)
	}
	return scope, err
}

func completeID[P schemas.Payload](a *app, within schemas.Scope, typed string) (schemas.ID, error) {
	found, err := recordsOf[P](a, within, typed)
	if schemas.ReasonOf(err) == schemas.ReasonNotAuthorized {
		return schemas.ID(typed), nil
	}
	var payload P
	record, err := only(string(payload.RecordKind()), typed, found, func(r schemas.Typed[P]) schemas.ID { return r.ID }, err)
	return record.ID, err
}

// namedScope is the workspace if --workspace names one, and otherwise the project.
func (a *app) namedScope() (schemas.Scope, error) {
	scope, err := a.workspaceScope()
	if a.workspace == "" {
		scope = scope.Project()
	}
	return scope, err
}

// widestScope is namedScope or, where no project is set up, everything.
func (a *app) widestScope() (schemas.Scope, error) {
	scope, err := a.namedScope()
	if errors.Is(err, errUnbound) && a.workspace == "" {
		return schemas.System(), nil
	}
	return scope, err
}

// inScope adapts a command that needs one of the scopes above.
func inScope(scope func() (schemas.Scope, error), run func(schemas.Scope, []string) error) func([]string) error {
	return func(args []string) error {
		s, err := scope()
		if err != nil {
			return err
		}
		return run(s, args)
	}
}
