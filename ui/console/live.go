package console

import (
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// The events of a live page. Only a draft carries anything; for the rest, the page is fetched anew.
const (
	changed = "changed"
	draft   = "draft"
	// replied means that the draft is in the journal now, or abandoned.
	replied = "replied"
)

// stream writes server-sent events.
type stream struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

func (s *stream) send(event, text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := fmt.Fprintf(s.w, "event: %s\ndata: %s\n\n", event, strings.ReplaceAll(inert.Text(text), "\n", "\ndata: ")); err != nil {
		return err
	}
	return http.NewResponseController(s.w).Flush()
}

// relay passes on a frame of run.watch or conversation.observe.
func (s *stream) relay(frame schemas.Frame) error {
	switch line, event := frame.Progress, frame.Event; {
	case line != nil && line.Kind == schemas.ProgressText && line.Seq == 0:
		return s.send(draft, line.Text)
	case event != nil && event.Kind == schemas.EventDelta:
		return s.send(draft, event.Text)
	case line != nil && (line.Kind == schemas.ProgressUsage || line.Kind == schemas.ProgressState),
		event != nil && (event.Kind == schemas.EventReply || event.Kind == schemas.EventSettled):
		return s.send(replied, "")
	}
	return s.send(changed, "")
}

// follow tells of each milestone in a scope until the browser leaves, and meanwhile relays a streaming
// operation, if one is given. The first event covers whatever happened since the page was drawn.
func (v *visit) follow(scope schemas.Scope, operation schemas.Operation, parameters any) {
	moved, stop := v.Broker.Journal.Watch(records.Milestones(scope))
	defer stop()
	v.w.Header().Set("Content-Type", "text/event-stream")
	s, ctx := &stream{w: v.w}, v.r.Context()
	var relaying sync.WaitGroup
	defer relaying.Wait()
	if operation != "" {
		relaying.Go(func() {
			// However it ends, the page will show why.
			_, _ = broker.Ask[struct{}](ctx, v.Broker, broker.Caller{Actor: v.actor, Emit: s.relay}, schemas.Request{Operation: operation, Scope: scope}, parameters)
			_ = s.send(replied, "")
		})
	}
	for s.send(changed, "") == nil {
		select {
		case <-moved:
		case <-ctx.Done():
			return
		}
	}
}

func followAll(v *visit) { v.follow(schemas.System(), "", nil) }

func followWorkspace(v *visit) {
	scope, after := schemas.InWorkspace(schemas.ID(v.r.PathValue("project")), schemas.ID(v.r.PathValue("workspace"))), v.number("after")
	if task := schemas.ID(v.field("task")); task != "" {
		v.follow(scope, schemas.OpRunWatch, schemas.WatchRun{TaskID: task, After: after, Follow: true})
	} else if execution := schemas.ID(v.field("execution")); execution != "" {
		v.follow(scope, schemas.OpConversationObserve, schemas.ObserveConversation{ExecutionID: execution, ConnectionID: v.connection, After: after})
	} else {
		v.follow(scope, "", nil)
	}
}

// liveIn is the stream of a page about one scope.
func liveIn(scope schemas.Scope) string {
	if scope.Kind != schemas.WorkspaceScope {
		return "live"
	}
	return "live/" + scope.String()
}
