package cli

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) connection() *client.Client {
	if a.client == nil && a.socket != "" {
		a.client = client.New(a.socket)
	} else if a.client == nil {
		a.client = client.New(a.home.Socket())
	}
	return a.client
}

// within returns the invocation under another context, for work that goes on beside what has the terminal.
func (a *app) within(ctx context.Context) *app {
	a.connection()
	inner := *a
	inner.ctx, inner.background = ctx, true
	return &inner
}

// reach calls the daemon, and starts it first if none is running.
func reach[T any](a *app, call func(*client.Client) (T, error)) (T, error) {
	answer, err := call(a.connection())
	if errors.Is(err, client.ErrNoDaemon) && !a.completing {
		if err = a.startDaemon(); err == nil {
			return call(a.connection())
		}
	}
	return answer, err
}

// ask sends a request. If the daemon dies on it, the same request goes again, which is safe: it
// keeps its ID, so what was admitted is answered and not done again.
func ask[A any](a *app, request schemas.Request, parameters any) (answer A, err error) {
	if err := a.present(&request); err != nil {
		return answer, err
	}
	defer a.busy(slow(request.Operation))()
	send := func(c *client.Client) (A, error) {
		return inTime(a.ctx, request.Operation, func(ctx context.Context) (A, error) {
			return client.Do[A](ctx, c, &request, parameters)
		})
	}
	return persevere(a, func() (A, error) { return reach(a, send) })
}

// maxRestarts bounds how often a command goes on after a daemon that keeps dying.
const maxRestarts = 5

// persevere repeats a call whose connection was lost. The pause lets a dying daemon close its socket.
func persevere[T any](a *app, call func() (T, error)) (answer T, err error) {
	for restarts := 0; ; restarts++ {
		if answer, err = call(); !errors.Is(err, client.ErrLost) || restarts == maxRestarts || a.ctx.Err() != nil {
			return answer, err
		}
		time.Sleep(50 * time.Millisecond << restarts)
	}
}

// present adds the delegation that --delegation names. One that stands has only its first revision.
func (a *app) present(request *schemas.Request) error {
	if parts := strings.Split(a.delegation, "/"); a.delegation != "" && a.delegated == nil {
		ref := schemas.RecordRef{Kind: schemas.KindDecision, ID: schemas.ID(parts[len(parts)-1]), Scope: schemas.System(), Revision: 1}
		switch len(parts) {
		case 1:
		case 2:
			ref.Scope = schemas.InProject(schemas.ID(parts[0]))
		case 3:
			ref.Scope = schemas.InWorkspace(schemas.ID(parts[0]), schemas.ID(parts[1]))
		default:
			return usage("--delegation takes what `mosaic decision delegate` printed")
		}
		a.delegated = []schemas.RecordRef{ref}
	}
	request.ExpectedRefs = slices.Concat(request.ExpectedRefs, a.delegated)
	return nil
}

// on starts a request, naming the revisions that must still be current.
func on(operation schemas.Operation, scope schemas.Scope, expected ...schemas.RecordRef) schemas.Request {
	return schemas.Request{Operation: operation, Scope: scope, ExpectedRefs: expected}
}

// under starts a request that uses an assignment's rights.
func under(operation schemas.Operation, assignment schemas.RecordRef) schemas.Request {
	return schemas.Request{Operation: operation, Scope: assignment.Scope, AssignmentRef: &assignment}
}

func (a *app) publish(request schemas.Request, parameters any) (schemas.RecordRef, error) {
	published, err := ask[schemas.Published](a, request, parameters)
	return published.Ref, err
}

// announce prints the revision that a request made.
func (a *app) announce(ref schemas.RecordRef, err error) error {
	if err != nil {
		return err
	}
	if ref.Kind == schemas.KindTask || ref.Kind == schemas.KindMission {
		a.saw(ref, sight{Revision: ref.Revision})
	}
	return a.result(ref, func() { a.out.line("%s in %s", ref, ref.Scope) })
}

// readAll follows a work.read listing to its end.
func readAll[T any](a *app, scope schemas.Scope, p schemas.ReadWork, items func(schemas.Work) []T) (all []T, err error) {
	for p.Limit = schemas.MaxListItems; ; {
		work, err := ask[schemas.Work](a, on(schemas.OpWorkRead, scope), p)
		all, p.After = append(all, items(work)...), work.Next
		if err != nil || work.Next == 0 {
			return all, err
		}
	}
}

// recordsOf lists the latest revisions of P's kind in and below a scope, whose IDs start with prefix.
func recordsOf[P schemas.Payload](a *app, scope schemas.Scope, prefix string) (typed []schemas.Typed[P], err error) {
	var payload P
	found, err := readAll(a, scope, schemas.ReadWork{View: schemas.ViewRecords, Kind: payload.RecordKind(), Prefix: schemas.ID(prefix)},
		func(w schemas.Work) []schemas.Record { return w.Records })
	for _, record := range found {
		one, err := schemas.As[P](record)
		typed = append(typed, one)
		if err != nil {
			return nil, err
		}
	}
	return typed, err
}

// recordAt returns the record with exactly this ID and scope. If there is none, its revision is 0.
func recordAt[P schemas.Payload](a *app, scope schemas.Scope, id schemas.ID) (schemas.Typed[P], error) {
	found, err := recordsOf[P](a, scope, string(id))
	if i := slices.IndexFunc(found, func(r schemas.Typed[P]) bool { return r.ID == id && r.Scope == scope }); i >= 0 {
		return found[i], err
	}
	return schemas.Typed[P]{}, err
}

// existing is recordAt for a record that must be there.
func existing[P schemas.Payload](a *app, scope schemas.Scope, id schemas.ID) (schemas.Typed[P], error) {
	record, err := recordAt[P](a, scope, id)
	if err == nil && record.Revision == 0 {
		kind := record.Payload.RecordKind()
		fix := fmt.Sprintf("`mosaic %s list` shows those that exist", kind)
		if kind == schemas.KindProject || id == defaultWorkspace {
			fix = "`mosaic init` sets a checkout up"
		}
		err = schemas.Refuse(schemas.ReasonMissingState, "there is no %s %s in %s; %s", kind, id, scope, fix)
	}
	return record, err
}

// find resolves a unique prefix of an ID among the records of P's kind in this project.
func find[P schemas.Payload](a *app, prefix string) (record schemas.Typed[P], err error) {
	scope, err := a.widestScope()
	if err != nil {
		return record, err
	}
	found, err := recordsOf[P](a, scope, prefix)
	return only(string(record.Payload.RecordKind()), prefix, found, func(r schemas.Typed[P]) schemas.ID { return r.ID }, err)
}

// only picks the one item that a prefix means. A whole ID wins over longer ones.
func only[T any](noun, prefix string, found []T, id func(T) schemas.ID, err error) (one T, _ error) {
	if exact := slices.DeleteFunc(slices.Clone(found), func(item T) bool { return string(id(item)) != prefix }); len(exact) > 0 {
		found = exact
	}
	switch {
	case err != nil && schemas.ReasonOf(err) != schemas.ReasonInvalidRequest:
		return one, err
	case len(found) == 0:
		return one, schemas.Refuse(schemas.ReasonMissingState, "no %s here has an ID that starts with %q", noun, prefix)
	case len(found) > 1:
		return one, usage("%q could be any of %d %ss, such as %s and %s; give more of the ID, or --workspace", prefix, len(found), noun, id(found[0]), id(found[1]))
	}
	return found[0], nil
}

// definition returns the reference of a definition in force.
func (a *app) definition(scope schemas.Scope, registry schemas.Registry, id schemas.ID) (schemas.RegistryRef, error) {
	work, err := ask[schemas.Work](a, on(schemas.OpWorkRead, scope), schemas.ReadWork{View: schemas.ViewDefinitions})
	i := slices.IndexFunc(work.Definitions, func(ref schemas.RegistryRef) bool { return ref.Registry == registry && ref.ID == id })
	if err != nil {
		return schemas.RegistryRef{}, err
	} else if i < 0 {
		return schemas.RegistryRef{}, schemas.Refuse(schemas.ReasonMissingState, "policy defines no %s/%s; add it under %s and run `mosaic config apply`", registry, id, a.home.Policy())
	}
	return work.Definitions[i], nil
}

func (a *app) artifact(scope schemas.Scope, ref schemas.ArtifactRef) ([]byte, error) {
	var content bytes.Buffer
	err := a.copyArtifact(&content, scope, ref)
	return content.Bytes(), err
}

// copyArtifact streams an artifact of any size. If the daemon dies meanwhile, it goes on where it was.
func (a *app) copyArtifact(w io.Writer, scope schemas.Scope, ref schemas.ArtifactRef) error {
	request := on(schemas.OpAuditRead, scope)
	if err := a.present(&request); err != nil {
		return err
	}
	hash, written := sha256.New(), 0
	stream := func(c *client.Client) (schemas.Audit, error) {
		repeated := written
		p := schemas.ReadAudit{View: schemas.ViewArtifact, Artifact: &ref}
		return client.Stream[schemas.Audit](a.ctx, c, &request, p, nil, func(frame schemas.Frame) error {
			skipped := min(repeated, len(frame.Stdout))
			n, err := io.MultiWriter(hash, w).Write(frame.Stdout[skipped:])
			repeated, written = repeated-skipped, written+n
			return err
		})
	}
	_, err := persevere(a, func() (schemas.Audit, error) { return reach(a, stream) })
	if err == nil && schemas.DigestFromSum(hash.Sum(nil)) != ref.Digest {
		err = fmt.Errorf("the daemon's answer does not match %s; run `mosaic audit verify`", ref.Digest)
	}
	return err
}
