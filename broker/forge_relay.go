package broker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/broker/work"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Relay is a request that something on a forge has led to. It goes through the same door as any other, with the
// rights that the publication's requester has now.
type Relay struct {
	Publication schemas.Publication
	// Login is the person of the forge that it is recorded under. With none, that is the service forge.
	Login schemas.Label
	// Theirs has commits on the branch for a rebase to take in.
	Theirs *TheirCommits
	// Record runs in the transaction that admits the request, so that nothing is passed on twice.
	Record func(*records.Tx)
}

// ForgeActor is who a person of a forge is in the journal. It holds no rights of its own.
func ForgeActor(kind schemas.ForgeKind, login schemas.Label) schemas.Actor {
	if login == "" {
		return schemas.Actor{Kind: schemas.Service, ID: "forge"}
	}
	fitted := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '.' || r == '_' {
			return r
		}
		return '-'
	}, strings.ToLower(string(login)))
	return schemas.Actor{Kind: schemas.Human, ID: schemas.ID(fmt.Sprintf("%s.%.56s", kind, fitted))}
}

func (r *Relay) caller() Caller {
	actor := ForgeActor(r.Publication.Address.Kind, r.Login)
	return Caller{Actor: actor, OnBehalfOf: &r.Publication.Requester, relay: r}
}

// Relaying returns the typed operations for a relay.
func (b *Broker) Relaying(r Relay) client.Operations { return b.As(r.caller()) }

// Conclude ends a task as its pull request has ended: a merge accepts it, and closing cancels it. A forge does not ask
// first, so this does what the task's state allows, and is refused only for want of a right.
func (b *Broker) Conclude(ctx context.Context, r Relay) error {
	p := r.Publication
	task, err := records.Get(ctx, b.Journal, func(v *records.View) (schemas.RecordRef, error) {
		return v.Runs.Known(p.ID).TaskRef, nil
	})
	if err != nil {
		return err
	}
	request := in(p.Scope, schemas.OpRunCancel)
	var parameters any = schemas.CancelRun{TaskID: task.ID}
	conclude := cancelClosed
	if p.Ending.Commit != "" {
		request.Operation = schemas.OpTaskLand
		parameters = schemas.LandTask{
			TaskRef: task,
			Tree:    p.Pushed.Tree,
			Branch:  p.Base,
			Commit:  p.Ending.Commit,
			Done:    true,
		}
		conclude = acceptMerged
	}
	c, err := b.partOf(nil, r.caller(), request, parameters)
	if err != nil {
		return err
	}
	_, err = c.admit(ctx, func(tx *records.Tx) (any, error) { return struct{}{}, conclude(c, tx, p) })
	return err
}

func stopRun(tx *records.Tx, run schemas.Run, why string) error {
	if run.Status.Ended() {
		return nil
	}
	return tx.Runs.Advance(run, policy.Cancelled{Note: new(tx.Artifacts.PutText(schemas.ArtifactNote, why))})
}

func cancelClosed(_ *call, tx *records.Tx, p schemas.Publication) error {
	run := tx.Runs.Known(p.ID)
	if err := stopRun(tx, run, "its pull request was closed"); err != nil {
		return err
	}
	if tx.Tasks.Landing(tx.Tasks.Known(run.TaskRef)).Done() { // by way of the checkout
		return nil
	}
	return work.CancelTask(tx, run.TaskRef)
}

// acceptMerged stops a round that is under way. A later result than the one that was merged is not accepted, and stays.
func acceptMerged(c *call, tx *records.Tx, p schemas.Publication) error {
	run := tx.Runs.Known(p.ID)
	if err := stopRun(tx, run, "its pull request was merged"); err != nil {
		return err
	}
	return work.AcceptMerge(c.Request, tx, run.TaskRef, work.Merge{
		Tree:   p.Pushed.Tree,
		Commit: p.Ending.Commit,
		Branch: p.Base,
		Page:   p.Address.PullPage(p.Number),
	})
}

// TheirCommits is what people have pushed to a branch since its workspace last had all of it.
type TheirCommits struct {
	// Had is the tree that the workspace had then, and Has the one that the branch has now.
	Had, Has schemas.GitObject
	// Whole leads to Has from the branch's base, and Since from the commit of Had.
	Whole, Since Difference
}

// Difference is a patch, with the commit that it starts from.
type Difference struct {
	From  schemas.Seed
	Patch schemas.Body
}

// join adds the commits to the layers of a rebase. Files that have not changed since are simply replaced by the
// branch's, which keeps any conflict that a person has resolved there.
func (t *TheirCommits) join(own frozen, layers []schemas.Layer) ([]schemas.Layer, error) {
	ours := slices.IndexFunc(layers, func(layer schemas.Layer) bool { return layer.TaskRef == nil })
	replaces := ours >= 0 && own.gitTree == t.Had
	difference := t.Since
	if replaces {
		difference = t.Whole
	}
	var from schemas.Workspace
	if err := own.addSeed(difference.From, &from); err != nil {
		return nil, err
	}
	patch, err := own.add(schemas.ArtifactPatch, &difference.Patch)
	if err != nil {
		return nil, err
	}
	if !replaces {
		ours = len(layers)
		layers = append(layers, schemas.Layer{SubmittedAt: schemas.At(time.Now())})
	}
	layers[ours].Source = *from.Source
	layers[ours].Source.Landed = nil
	layers[ours].PatchRef = *patch
	layers[ours].GitTree = t.Has
	return layers, nil
}
