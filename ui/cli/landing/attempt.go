package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/branch"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// attempt is a landing on one commit of the branch.
type attempt struct {
	Lander
	checkout checkout.Checkout
	lock     *checkout.Lock

	target      checkout.Target
	uncommitted checkout.Uncommitted
	stacker     flows.Stacker
	// items has every task, in order. Chain has those that are stacked on the branch, and head is where that ends up.
	items, chain []*item
	head         string
	// neighbours are the tasks that landed while these were being made, newest first.
	neighbours []schemas.TaskView

	bench    bench
	verdicts map[string]verdict
	// obsolete lists the neighbours' checks that the branch fails by itself.
	obsolete []check
	// rounds counts the runs of checks.
	rounds int
}

var errTaskChanged = errors.New("a task has changed")

func (a *attempt) run(ctx context.Context, tasks []schemas.ID) (err error) {
	if _, err := a.lock.Ready(ctx); err != nil {
		return err
	}
	if err := a.lock.Mend(ctx); err != nil {
		return err
	}
	if err := a.survey(ctx, tasks); err != nil {
		return err
	}
	stack, err := a.checkout.NewStack(ctx)
	if err != nil {
		return err
	}
	defer stack.Close()
	a.stacker.Stack = stack
	for _, it := range a.items {
		if err := a.admit(ctx, it); err != nil {
			return err
		}
	}
	if err := a.findNeighbours(ctx); err != nil {
		return err
	}
	if err := search(ctx, a); err != nil {
		return err
	}
	if err := a.move(ctx); err != nil {
		return err
	}
	crashpoint.At("land.recorded")
	a.findUnaccepted(ctx)
	a.sendBack(ctx)
	return nil
}

// survey reads the checkout and the tasks.
func (a *attempt) survey(ctx context.Context, tasks []schemas.ID) (err error) {
	if a.target, err = a.lock.Ready(ctx); err != nil {
		return err
	}
	a.head = a.target.Commit
	if a.uncommitted, err = a.checkout.Files().Uncommitted(ctx); err != nil {
		return err
	}
	var views []schemas.TaskView
	for _, id := range tasks {
		view, err := a.task(ctx, id)
		if err != nil {
			return err
		}
		views = append(views, view)
	}
	a.stacker = flows.Stacker{Checkout: a.checkout, Download: a.transfers.Download}
	if a.stacker.Arrivals, err = flows.ArrivalsAt(ctx, a.checkout, a.head, views...); err != nil {
		return err
	}
	for _, view := range views {
		if err := a.add(ctx, view); err != nil {
			return err
		}
	}
	return nil
}

// add lists a task, after those that it builds on and the branch lacks. Their changes are in its diff.
func (a *attempt) add(ctx context.Context, view schemas.TaskView) error {
	if a.itemOf(view.ID) != nil {
		return nil
	}
	it := &item{view: view}
	it.hold = a.holdOn(view)
	for _, layer := range cmp.Or(view.Result, &schemas.Result{}).BuildsOn {
		id := layer.TaskRef.ID
		if it.hold != nil || a.stacker.Arrivals.Commit(id, layer.GitTree) != "" {
			continue
		}
		if a.itemOf(id) == nil {
			prerequisite, err := a.task(ctx, id)
			if err == nil {
				err = a.add(ctx, prerequisite)
			}
			if err != nil {
				return err
			}
		}
		it.after = append(it.after, a.itemOf(id))
	}
	a.items = append(a.items, it)
	return nil
}

func (a *attempt) itemOf(id schemas.ID) *item {
	if i := slices.IndexFunc(a.items, func(it *item) bool { return it.view.ID == id }); i >= 0 {
		return a.items[i]
	}
	return nil
}

// holdOn says why a task cannot land as it stands, or returns nil.
func (a *attempt) holdOn(view schemas.TaskView) *hold {
	id := view.ID.Short()
	stands := view.Status == schemas.WorkReadyForReview || view.Status == schemas.WorkAccepted
	switch run := view.Run; {
	case run != nil && run.Need != nil:
		return &hold{why: run.Need.Text, next: run.Need.Next}
	case run != nil && !run.Status.Ended():
		return &hold{why: "it is being worked on", next: "mosaic task wait " + id}
	case run != nil && run.MissionID != "":
		return &hold{why: "it is a plan, whose tasks land by themselves", next: "mosaic plan show " + id, final: true}
	case view.Status == schemas.WorkCanceled:
		return &hold{why: "it was given up", final: true}
	case !stands || view.Result == nil:
		return &hold{why: "it has no result that stands: it is " + string(view.Status), next: "mosaic task show " + id}
	case a.stacker.Arrivals.Commit(view.ID, view.Result.GitTree) != "":
		return nil
	case len(view.Stale) > 0:
		return &hold{why: "it is stale: a result that it holds no longer stands", next: "mosaic task update " + id}
	case a.isUnread(view):
		return &hold{why: "it has a new result, which waits for you to read it", next: "mosaic task diff --new " + id}
	}
	return nil
}

func isPerson(actor schemas.Actor) bool { return actor.Kind == schemas.Human }

// isUnread reports whether this person was shown another result, and no person has accepted this one.
func (a *attempt) isUnread(view schemas.TaskView) bool {
	if view.Landing != nil && slices.ContainsFunc(view.Landing.AcceptedBy, isPerson) {
		return false
	}
	shown := a.notes.Of(view.Ref).Tree
	return shown != "" && shown != view.Result.Tree
}

// admit takes an item's result into the repository, unless the branch has it already.
func (a *attempt) admit(ctx context.Context, it *item) (err error) {
	if it.hold != nil {
		return nil
	}
	arrivals := a.stacker.Arrivals
	it.commit = arrivals.Commit(it.view.ID, it.view.Result.GitTree)
	it.there = it.commit != "" || it.view.Unchanged && arrivals.EarlierRound(it.view) < 0
	if it.there {
		return nil
	}
	it.taken, err = a.stacker.Take(ctx, it.view)
	if err != nil && ctx.Err() == nil {
		it.hold = &hold{why: err.Error()}
	}
	return ctx.Err()
}

// findNeighbours finds the tasks that have landed since any of these began. None was ever checked with them.
func (a *attempt) findNeighbours(ctx context.Context) error {
	searched := map[schemas.GitObject]bool{}
	found := map[schemas.ID]bool{}
	for _, it := range a.items {
		if !it.isCandidate() || searched[it.firstBase()] {
			continue
		}
		searched[it.firstBase()] = true
		arrivals, err := a.checkout.Rounds().ArrivedSince(ctx, it.firstBase(), a.head)
		if err != nil {
			return err
		}
		for _, arrival := range arrivals {
			if other := a.itemOf(arrival.TaskID); found[arrival.TaskID] || other != nil && other.isCandidate() {
				continue
			}
			found[arrival.TaskID] = true
			view, err := a.task(ctx, arrival.TaskID)
			if err != nil && schemas.ReasonOf(err) == "" {
				return err
			}
			if err == nil && view.Result != nil { // otherwise it is of someone else's Mosaic
				a.neighbours = append(a.neighbours, view)
			}
		}
	}
	return nil
}

// stackUp puts each item that is left on top of those before it, and returns how many are then in the chain.
func (a *attempt) stackUp(ctx context.Context) (int, error) {
	a.chain = nil
	tree := a.target.Tree
	for _, it := range a.items {
		if !it.isCandidate() {
			continue
		}
		if err := a.place(ctx, it, tree); err != nil {
			return 0, err
		}
		if it.obstacle == nil {
			a.chain = append(a.chain, it)
			tree = it.tree
		}
	}
	return len(a.chain), nil
}

// place merges an item into a tree, or finds the obstacle to that.
func (a *attempt) place(ctx context.Context, it *item, onto string) (err error) {
	for _, prerequisite := range it.after {
		if !prerequisite.there && !slices.Contains(a.chain, prerequisite) {
			it.onto = ""
			it.obstacle = &hold{why: "it builds on task " + prerequisite.view.ID.Short() + ", which has not landed"}
			return nil
		}
	}
	if it.onto == onto {
		return nil
	}
	it.onto = onto
	it.obstacle = nil
	var conflicts []string
	if it.tree, conflicts, err = a.stacker.Stack.Put(ctx, onto, it.taken); err != nil {
		return err
	}
	if conflicts != nil {
		it.obstacle = &hold{fault: &fault{conflicts: conflicts}}
		return nil
	}
	endangered, err := a.checkout.Files().Endangered(ctx, a.uncommitted, onto, it.tree)
	if endangered != nil {
		const text = "it would overwrite %s, which you have not committed; commit, stash or move that"
		it.obstacle = &hold{why: fmt.Sprintf(text, inert.Names(endangered))}
	}
	return err
}

// move commits the chain, records the intent, fast-forwards the branch, and records that.
func (a *attempt) move(ctx context.Context) error {
	head, err := a.commitChain(ctx)
	if err != nil {
		return err
	}
	checked, err := a.verdictOn(ctx, len(a.chain)) // the search ended on it, so no check runs
	if err != nil {
		return err
	}
	var begun, done client.Batch
	for _, it := range a.items {
		if !it.lands() || it.there && it.view.Landing.Done() {
			continue
		}
		request := client.In(it.view.Result.Scope)
		p := landingOf(it.view, a.target.Branch, it.commit)
		if !it.there {
			p.CheckID = checked.id
		}
		if !it.there || it.view.Landing == nil && it.view.Stale == nil {
			begun.LandTask(request, p)
		}
		p.Done = true
		done.LandTask(request, p)
	}
	if _, err := begun.Send(ctx, a.api); schemas.ReasonOf(err) == schemas.ReasonStaleRevision {
		return errTaskChanged
	} else if err != nil {
		return err
	}
	crashpoint.At("land.begun")
	if head != a.head {
		if err := a.lock.Advance(ctx, a.target, head); err != nil {
			return err
		}
		a.head = head
	}
	if _, err := done.Send(context.WithoutCancel(ctx), a.api); err != nil {
		a.io.Err.Warn("The landing is not recorded yet: %s. The same command records it.", err)
	}
	return nil
}

func landingOf(view schemas.TaskView, branch, commit string) schemas.LandTask {
	return schemas.LandTask{
		TaskRef: view.Ref,
		Tree:    view.Result.Tree,
		Branch:  schemas.Label(inert.Line(branch, checkout.MaxName)),
		Commit:  schemas.GitObject(commit),
	}
}

// commitChain makes a commit of each item that changes anything, and returns the last.
func (a *attempt) commitChain(ctx context.Context) (head string, err error) {
	head = a.head
	messages := branch.MessagesIn(ctx, a.checkout, a.transfers)
	for _, it := range a.chain {
		if it.tree == it.onto {
			it.commit = head
			continue
		}
		change := a.stacker.Download.Change(ctx, flows.OwnLayer(it.view))
		if change.Message, err = messages.Of(ctx, it.view, a.stacker.Arrivals.EarlierRound(it.view)); err != nil {
			return "", err
		}
		if head, err = a.stacker.Stack.Commit(ctx, change, it.taken, it.tree, head); err != nil {
			return "", err
		}
		it.commit = head
		it.subject, _, _ = strings.Cut(change.Message, "\n") // it may have no body
	}
	return head, nil
}
