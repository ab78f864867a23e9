package records

import (
	"errors"
	"slices"
	"testing"

	"github.com/mosaic-agents/mosaic/schemas"
)

// twoHosts opens one journal as two hosts that have joined it.
func twoHosts(t *testing.T) (here, there ledger) {
	dir := t.TempDir()
	here, there = openLedger(t, dir, "here"), openLedger(t, dir, "there")
	for _, l := range []ledger{here, there} {
		check(t, l.observe(func(tx *Tx) { tx.SaveHost(tx.Host(l.host)) }))
	}
	return here, there
}

func (l ledger) writeOff(host schemas.ID) error {
	return l.admit(func(tx *Tx) { check(l.t, tx.WriteOff(tx.Host(host))) })
}

func rejected(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.Is(err, ErrRejected) {
		t.Errorf("%s: got %v, want a rejection", what, err)
	}
}

func TestAWorkspaceAndItsMailStayWithItsFirstHost(t *testing.T) {
	here, there := twoHosts(t)
	there.execution()
	e, err := here.launch(home, "coder", true)
	check(t, err)
	mail := func(l ledger) []Letter { return read(l, func(v *View) []Letter { return v.Letters(0) }) }
	if e.Host != "there" || len(mail(here)) > 0 || len(mail(there)) != 1 {
		t.Errorf("the execution is on %s, with the letters %v here and %v there", e.Host, mail(here), mail(there))
	}
	for what, body := range map[schemas.EntryType]any{
		schemas.EntryWorkspaceSeeded: schemas.WorkspaceSeeded{StorageID: "files"}, schemas.EntryWorkspacePlaced: schemas.WorkspacePlaced{},
	} {
		rejected(t, string(what), here.observe(func(tx *Tx) { tx.Append(Event{Type: what, Scope: home, Under: e.AuthorizationRef, Body: body}) }))
	}
	rejected(t, "a release", here.admit(func(tx *Tx) {
		tx.Append(Event{Type: schemas.EntryWorkspacePlaced, Scope: home, Body: schemas.WorkspacePlaced{Released: true}})
	}))
}

func TestOnlyItsHostProvesACommandAndOnlyAWriteOffAttestsIt(t *testing.T) {
	here, there := twoHosts(t)
	e := there.execution()
	running, waiting := there.intend(e, true), there.intend(e, true)
	rejected(t, "another host's permit", here.permit(running))
	check(t, there.permit(running))
	unknown := func(tx *Tx) {
		tx.OnCommand(running, schemas.EntryCommandFinished, schemas.CommandFinished{Outcome: schemas.CommandUnknown})
	}
	rejected(t, "another host's verdict", here.observe(unknown))
	rejected(t, "an attestation with no write-off", there.observe(func(tx *Tx) {
		unknown(tx)
		tx.OnCommand(running, schemas.EntryCommandAccounted, schemas.CommandAccounted{Proof: schemas.Proof{Method: schemas.ProofAttested}})
	}))
	rejected(t, "its own write-off", there.writeOff("there"))
	rejected(t, "a write-off that nobody asked for", here.observe(func(tx *Tx) { tx.SaveHost(schemas.Host{ID: "there", Status: schemas.HostWrittenOff}) }))

	check(t, here.writeOff("there"))
	check(t, here.Read(t.Context(), func(v *View) error {
		running, _ = v.Command(running.ID)
		waiting, _ = v.Command(waiting.ID)
		e, _ = v.Execution(e.ID)
		return nil
	}))
	if running.Finished.Outcome != schemas.CommandUnknown || running.Phase != schemas.CommandIsUndecided || running.Accounted.Proof.Method != schemas.ProofAttested {
		t.Errorf("the command that had a permit: %+v", running)
	}
	if waiting.Finished.Outcome != schemas.CommandNotStarted || e.Proof.Method != schemas.ProofAttested {
		t.Errorf("the command that waited is %+v, and the execution %+v", waiting, e)
	}
	rejected(t, "an entry of the host that was written off", there.admit(func(*Tx) {}))
	rejected(t, "its return", here.admit(func(tx *Tx) { tx.SaveHost(schemas.Host{ID: "there", Status: schemas.HostActive}) }))
	_, err := here.launch(home, "coder", true)
	rejected(t, "a launch in its workspace", err)
	if letters := read(there, func(v *View) []Letter { return v.Letters(0) }); len(letters) > 0 ||
		!slices.ContainsFunc(read(here, func(v *View) []Letter { return v.Letters(0) }), func(l Letter) bool { return l.Workflow == Abandonment }) {
		t.Errorf("it still has the letters %v, or nobody is to end its workflows", letters)
	}
	if verdict := here.verified(""); !verdict.Intact {
		t.Errorf("got %+v", verdict)
	}
}
