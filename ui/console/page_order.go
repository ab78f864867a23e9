package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/sandbox/egress"
	"github.com/mosaic-agents/mosaic/schemas"
)

type orderForm struct {
	Starts []start
	Agents []schemas.ID
}

// start is a commit that the daemon holds. It never sees a checkout, so it knows of no others.
type start struct{ Value, Label string }

func showOrder(v *visit) page {
	var projects []schemas.Scope
	for _, project := range v.projects() {
		projects = append(projects, project.Scope)
	}
	return page{Template: "order", Title: "New task", Section: "new", Data: v.orderForm(projects...)}
}

func (v *visit) orderForm(projects ...schemas.Scope) (form orderForm) {
	var workspaces []schemas.Typed[schemas.Workspace]
	for _, project := range projects {
		found, _ := recordsOf[schemas.Workspace](v, project, schemas.ReadWork{Latest: true})
		workspaces = append(workspaces, distinctCommits(found)...)
	}
	slices.SortStableFunc(workspaces, func(a, b schemas.Typed[schemas.Workspace]) int { return cmp.Compare(b.CreatedAt, a.CreatedAt) })
	for _, w := range workspaces {
		commit := "no files"
		if source := w.Payload.Source; source != nil {
			commit = fmt.Sprintf("%s at %.8s", source.Branch, source.Commit)
		}
		form.Starts = append(form.Starts, start{w.Scope.String(), fmt.Sprintf("%s: %s, first seen %s", w.Scope.ProjectID, commit, relative(w.CreatedAt))})
	}
	for _, ref := range v.definitions(schemas.Agents) {
		form.Agents = append(form.Agents, ref.ID)
	}
	return form
}

// shownCommits bounds a project's choices.
const shownCommits = 10

// distinctCommits keeps the newest workspace of each commit, which is the last to be pruned, but dates it by
// the oldest. So starting from an old commit does not make that the default.
func distinctCommits(newestFirst []schemas.Typed[schemas.Workspace]) (kept []schemas.Typed[schemas.Workspace]) {
	places := map[schemas.GitObject]int{}
	for _, w := range newestFirst {
		commit := cmp.Or(w.Payload.Source, &schemas.Source{}).Commit
		if i, seen := places[commit]; seen {
			kept[i].CreatedAt = w.CreatedAt
		} else if len(kept) < shownCommits {
			places[commit], kept = len(kept), append(kept, w)
		}
	}
	return kept
}

func (v *visit) definitions(registry schemas.Registry) []schemas.RegistryRef {
	all := v.work(schemas.System(), schemas.ReadWork{View: schemas.ViewDefinitions}).Definitions
	return slices.DeleteFunc(all, func(ref schemas.RegistryRef) bool { return ref.Registry != registry })
}

func order(v *visit) string {
	if v.field("purpose") == "" {
		v.fail(invalid("the task is empty; say what you want done"))
	}
	scope, workspace := v.start()
	var checks []schemas.Text
	for line := range strings.Lines(v.field("checks")) {
		line = strings.TrimSpace(line)
		if line != "" {
			checks = append(checks, schemas.Text(line))
		}
	}
	p := schemas.OrderRun{SourceOf: workspace, Template: schemas.Template{
		Purpose: schemas.Text(v.field("purpose")), Criteria: schemas.Criteria(checks, nil), AgentID: schemas.ID(v.field("agent")), Terms: v.terms(),
	}}
	return "tasks/" + string(submit[schemas.TaskView](v, schemas.OpRunOrder, scope, p).ID)
}

// start gives the workspace whose commit was chosen.
func (v *visit) start() (project schemas.Scope, workspace schemas.ID) {
	projectID, workspaceID, _ := strings.Cut(v.field("start"), "/")
	if workspaceID == "" {
		v.fail(invalid("choose the commit to start from"))
	}
	return schemas.InProject(schemas.ID(projectID)), schemas.ID(workspaceID)
}

func (v *visit) terms() schemas.Terms {
	return schemas.Terms{
		Priority: v.whole("priority", 0, 4), MaxAttempts: v.whole("attempts", 1, 100),
		Endpoints: v.endpoints(), ReviewerID: schemas.ID(v.field("reviewer")), Budget: v.budget(),
	}
}

func (v *visit) whole(name string, least, most int) int {
	n, err := strconv.Atoi(v.field(name))
	if err != nil || n < least || n > most {
		v.fail(invalid("%s takes a whole number from %d to %d, not %q", name, least, most, v.field(name)))
	}
	return n
}

// budget leaves a bound that was not typed at zero, which keeps its default.
func (v *visit) budget() (b schemas.Budget) {
	if typed := v.field("usd"); typed != "" {
		b.USD, _ = strconv.ParseFloat(strings.TrimPrefix(typed, "$"), 64)
		if !(b.USD > 0 && b.USD <= 1e6) {
			v.fail(invalid("the budget takes an amount in US dollars above 0, such as 2.50, not %q", typed))
		}
	}
	if v.field("tokens") != "" {
		b.Tokens = int64(v.whole("tokens", 1, 1e15))
	}
	if v.field("turns") != "" {
		b.Turns = int64(v.whole("turns", 1, 1e9))
	}
	return b
}

func (v *visit) endpoints() (endpoints []schemas.Endpoint) {
	for _, grant := range strings.Fields(strings.ReplaceAll(v.field("network"), ",", " ")) {
		expanded, err := egress.Expand(grant)
		if err != nil {
			v.fail(invalid("%s", err))
		}
		for _, endpoint := range expanded {
			endpoints = append(endpoints, schemas.Endpoint(endpoint))
		}
	}
	slices.Sort(endpoints)
	return slices.Compact(endpoints)
}
