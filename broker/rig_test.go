package broker

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"go.uber.org/goleak"

	"github.com/mosaic-agents/mosaic/dev/postgres"
	"github.com/mosaic-agents/mosaic/engine/harness"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/config/starter"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/sandboxtest"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/schemas/strict"
	"github.com/mosaic-agents/mosaic/supervisor"
	"github.com/mosaic-agents/mosaic/supervisor/agents"
	"github.com/mosaic-agents/mosaic/supervisor/files"
	"github.com/mosaic-agents/mosaic/supervisor/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(postgres.Suite{M: m}) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	shop     = schemas.InProject("shop")
	site     = schemas.InWorkspace("shop", "main")
	nextDoor = schemas.InWorkspace("shop", "next-door")
)

// rig is a broker over a real journal, supervisor and sandbox, with the project "shop" and its two
// workspaces. In place of Temporal it delivers the outbox itself, and in place of Pi it only records
// that an engine started.
type rig struct {
	*Broker
	t    testing.TB
	dir  string
	host *sandbox.Host
	// as is the host that it writes as.
	as schemas.ID
	// away holds back all workflows while it is locked.
	away  sync.RWMutex
	close func()
	owner asker
	// answered has each operation that has given an answer.
	answered sync.Map
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, dir: t.TempDir(), host: sandboxtest.Host(t), as: "here"}
	r.open()
	t.Cleanup(func() {
		defer r.close()
		r.audit()
	})
	check(t, os.CopyFS(r.Home.Policy(), starter.Policy()))
	r.write("accounts/local.yaml", "{provider: local, api: openai-completions, baseUrl: 'http://127.0.0.1:1'}")
	r.write("settings/small.yaml", "{account: local, model: small}")
	r.write("sandboxes/plain.yaml",
		"{waive: [memory, processes], limits: {time: 1m, maxTime: 1m, memory: 256M, processes: 64, scratch: 16M, output: 64K}}")
	r.write("projects/shop.yaml", "{sandbox: plain, settings: small}")
	r.role("everything", schemas.Role{Grant: grant(Operations()...)})
	r.apply()
	r.owner = asker{rig: r, Caller: Caller{Actor: policy.Owner}, scope: site}
	project := r.owner.in(shop).publish(schemas.OpProjectCreate, schemas.CreateProject{Project: schemas.Project{
		DisplayName: "Shop", PolicyRef: r.defined(schemas.ProjectPolicies, "shop"), Status: schemas.ProjectActive,
	}})
	for _, scope := range []schemas.Scope{site, nextDoor} {
		r.owner.in(shop).expecting(project).publish(schemas.OpWorkspaceCreate, schemas.CreateWorkspace{
			ID: scope.WorkspaceID, DisplayName: "A workspace",
		})
	}
	return r
}

// openJournal uses SQLite or, under the tag "cluster", PostgreSQL.
func (r *rig) openJournal(data string) (*records.Journal, error) {
	if url := postgres.Schema(r.t, data); url != "" {
		return records.OpenShared(r.t.Context(), records.Server{URL: url, Patience: time.Minute}, data, r.as)
	}
	return records.Open(r.t.Context(), data, r.as)
}

func (r *rig) open() {
	data, log := filepath.Join(r.dir, "data"), slog.New(slog.NewTextHandler(r.t.Output(), nil))
	journal, err := r.openJournal(data)
	check(r.t, err)
	s, err := supervisor.New(supervisor.Config{Journal: journal, Sandbox: r.host, DataDir: data, Log: log})
	check(r.t, err)
	r.Broker = New(Config{
		Journal:    journal,
		Supervisor: s,
		Home:       home.Home{Config: r.dir},
		History:    func(id string) string { return id },
		Log:        log,
	})

	ctx, cancel := context.WithCancel(context.Background())
	var working sync.WaitGroup
	working.Go(func() {
		for after := int64(0); ; {
			select {
			case <-journal.Mail():
			case <-ctx.Done():
				return
			}
			for _, letter := range look(r, func(v *records.View) []records.Letter { return v.Outbox.Letters(after) }) {
				after = letter.Seq
				working.Go(func() { r.deliver(ctx, letter) })
			}
		}
	})
	r.close = func() {
		cancel()
		s.Close()
		working.Wait()
		check(r.t, journal.Close())
	}
}

func (r *rig) deliver(ctx context.Context, letter records.Letter) {
	r.away.RLock()
	r.away.RUnlock() //nolint:staticcheck // it is only waited for
	var err error
	switch {
	case letter.Workflow == records.TransferWorkflow:
		_, err = agents.CompleteTransfer(ctx, r.Journal, letter.Subject)
	case letter.Workflow == records.DeliveryWorkflow:
		_, err = messages.Deliver(ctx, r.Journal, letter.Subject)
	case letter.Workflow == records.RetirementWorkflow:
		_, err = files.FinishRetirement(ctx, r.Journal, letter.Subject)
	case letter.Signal == records.SignalStop && r.checksALanding(letter.Subject):
		r.proveStopped(letter.Subject)
	case letter.Workflow == records.CapabilityWorkflow && r.callsATool(letter.Subject):
		err = r.Supervisor.Calls.Run(ctx, letter.Subject)
	case letter.Signal != "":
	case letter.Workflow == records.CommandWorkflow:
		_, err = r.Supervisor.Commands.Run(ctx, letter.Subject)
	case letter.Workflow == records.LaunchWorkflow:
		err = r.Journal.Write(ctx, records.Supervisor, func(tx *records.Tx) error {
			e, _ := tx.Executions.Get(letter.Subject)
			tx.Executions.Append(e, schemas.EntryExecutionPermit, schemas.Permit{Cohort: schemas.Cohort{
				BootID:       "an earlier boot",
				PIDNamespace: "none",
				PID:          1 << 30,
			}})
			manifest := tx.Artifacts.PutText(schemas.ArtifactManifest, "{}")
			if _, err := policy.Find[schemas.Session](tx.Records, e.Scope, e.SessionID); err != nil {
				tx.AuthorizationRef = e.AuthorizationRef
				tx.Records.Publish(schemas.RecordRef{ID: e.SessionID, Scope: e.Scope}, schemas.Session{
					AgentID:    e.AgentID,
					Mode:       schemas.SessionInitial,
					HarnessRef: harness.Ref,
					NativeID:   schemas.Label(e.SessionID),
					StorageID:  e.SessionID,
				})
			}
			tx.Executions.Append(e, schemas.EntryExecutionStarted, schemas.ExecutionStarted{
				ManifestRef:     manifest,
				AgentConfigHash: manifest.Digest,
				Checkpoint:      schemas.Checkpoint{Digest: manifest.Digest},
				Model:           "small",
				AgentRef: schemas.RecordRef{
					Kind:     schemas.KindAgentDefinition,
					ID:       e.AgentID,
					Scope:    schemas.System(),
					Revision: 1,
				},
			})
			return nil
		})
	}
	if err != nil && ctx.Err() == nil {
		r.t.Error(err)
	}
}

// audit holds all that a test wrote to the schemas, and to a replay of the journal.
func (r *rig) audit() {
	for _, entry := range r.entries("") {
		if err := strict.Check(entry); err != nil {
			r.t.Errorf("entry %d (%s): %v", entry.Seq, entry.Type, err)
		}
	}
	if verdict, err := r.Journal.Verify(context.Background(), ""); err != nil || !verdict.Intact {
		r.t.Errorf("the journal does not verify: %+v, %v", verdict, err)
	}
}

func look[T any](r *rig, fn func(*records.View) T) T {
	value, err := records.Get(context.Background(), r.Journal, func(v *records.View) (T, error) { return fn(v), nil })
	if err != nil {
		r.t.Error(err)
	}
	return value
}

func (r *rig) entries(prefix string) []schemas.Entry {
	return look(r, func(v *records.View) []schemas.Entry {
		return v.Entries.List(records.EntryFilter{TypePrefix: prefix, Quiet: true})
	})
}

// effects counts the entries that are not refusals.
func (r *rig) effects() int { return len(r.entries("")) - len(r.entries("request.refused")) }

func latest[P schemas.Payload](r *rig, scope schemas.Scope, id schemas.ID) schemas.Typed[P] {
	return look(r, func(v *records.View) schemas.Typed[P] {
		record, _ := policy.Find[P](v.Records, scope, id)
		return record
	})
}

func (r *rig) write(name, content string) {
	path := filepath.Join(r.Home.Policy(), name)
	check(r.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
}

func (r *rig) role(id schemas.ID, role schemas.Role) {
	content, err := json.Marshal(role)
	check(r.t, err)
	r.write("roles/"+string(id)+".yaml", string(content))
}

func (r *rig) admin() asker {
	return asker{rig: r, Caller: Caller{Actor: policy.Owner}, scope: schemas.System()}
}

func (r *rig) apply() schemas.Applied {
	r.t.Helper()
	return get[schemas.Applied](r.admin(), schemas.OpConfigApply, schemas.ApplyConfig{})
}

func (r *rig) defined(registry schemas.Registry, id schemas.ID) schemas.RegistryRef {
	return look(r, func(v *records.View) schemas.RegistryRef {
		definition, _ := v.Records.Definition(registry, id)
		return definition.Ref
	})
}

// asker is a caller, with the envelope of its next requests.
type asker struct {
	Caller
	rig        *rig
	scope      schemas.Scope
	refs       []schemas.RecordRef
	assignment *schemas.RecordRef
	id         schemas.RequestID
	first      []schemas.Part
}

func (a asker) in(scope schemas.Scope) asker {
	a.scope, a.assignment = scope, nil
	return a
}

func (a asker) expecting(refs ...schemas.RecordRef) asker {
	a.refs = values.Union(a.refs, refs...)
	return a
}

func (a asker) on(assignment schemas.RecordRef) asker {
	a.assignment = &assignment
	return a
}

// repeating gives all its requests one ID.
func (a asker) repeating() asker {
	a.id = schemas.RequestID(schemas.NewID())
	return a
}

func (a asker) request(operation schemas.Operation) *schemas.Request {
	return &schemas.Request{
		RequestID:     a.id,
		Operation:     operation,
		Scope:         a.scope,
		ExpectedRefs:  a.refs,
		AssignmentRef: a.assignment,
		First:         a.first,
	}
}

func (a asker) send(operation schemas.Operation, parameters any) schemas.Response {
	t := a.rig.t
	t.Helper()
	frame, err := a.request(operation).Encode(parameters)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute) // only so that a fault cannot hang the suite
	defer cancel()
	response := a.rig.Serve(ctx, a.Caller, frame)
	if err := errors.Join(err, strict.Check(response), checkAnswer(operation, response)); err != nil {
		t.Errorf("%s: %v", operation, err)
	}
	if response.Data != nil {
		a.rig.answered.Store(operation, true)
	}
	return response
}

func get[A any](a asker, operation schemas.Operation, parameters any) (answer A) {
	a.rig.t.Helper()
	if err := a.send(operation, parameters).Decode(&answer); err != nil {
		a.rig.t.Fatalf("%s by %s: %s: %v", operation, a.Actor, schemas.ReasonOf(err), err)
	}
	return answer
}

func (a asker) publish(operation schemas.Operation, parameters any) schemas.RecordRef {
	a.rig.t.Helper()
	return get[schemas.Published](a, operation, parameters).Ref
}

func (a asker) refused(operation schemas.Operation, parameters any, reason schemas.Reason, says string) {
	a.rig.t.Helper()
	got := a.send(operation, parameters)
	if got.Outcome != schemas.Refused || got.Reason != reason || !strings.Contains(got.Message, says) {
		a.rig.t.Errorf("%s by %s: got %s, %s, %q; want %s, %q", operation, a.Actor, got.Outcome, got.Reason,
			got.Message, reason, says)
	}
}

func (a asker) denied(operation schemas.Operation, parameters any, says string) {
	a.rig.t.Helper()
	a.refused(operation, parameters, schemas.ReasonNotAuthorized, says)
}
