package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// failure is the first thing that went wrong in a visit. It sticks, and turns later requests into no-ops.
type failure struct{ err error }

func (f *failure) fail(err error) { f.err = cmp.Or(f.err, err) }

// takeFault clears a failure that is due to what was typed, and returns its message for the page to show beside that.
func (f *failure) takeFault() (message string) {
	reason := schemas.ReasonOf(f.err)
	if reason == schemas.ReasonInvalidRequest || reason == schemas.ReasonMissingState {
		message = inPageWords(f.err)
		f.err = nil
	}
	return message
}

func absent(format string, args ...any) error {
	return schemas.Refuse(schemas.ReasonMissingState, format, args...)
}

func invalid(format string, args ...any) error {
	return schemas.Refuse(schemas.ReasonInvalidRequest, format, args...)
}

// visit is one request of a session.
type visit struct {
	*failure
	console *Console
	session *session
	w       http.ResponseWriter
	r       *http.Request

	form form
	read reader
	// submit sends under the ID in request, which is the form's own.
	submit    client.Operations
	request   schemas.RequestID
	histories histories

	// problem is why the form failed, while the page is drawn again.
	problem error
	// caveat is what a form could not do, though it went through.
	caveat string
	// seq is where the journal stood at the visit's first request. A live page goes on from there.
	seq int64
}

func newVisit(c *Console, s *session, w http.ResponseWriter, r *http.Request) *visit {
	v := &visit{failure: &failure{}, console: c, session: s, w: w, r: r}
	v.form = form{failure: v.failure, r: r}
	v.read = reader{failure: v.failure, ctx: r.Context(), api: client.Over(v.send)}
	v.submit = client.Over(v.sendOnce)
	v.histories = histories{journal: c.Broker.Journal, namespace: c.Namespace}
	return v
}

func (v *visit) caller() broker.Caller { return broker.Caller{Actor: v.session.actor} }

func (v *visit) send(
	ctx context.Context, request *schemas.Request, p any, frames *client.Frames,
) (schemas.Response, error) {
	if v.err != nil {
		return schemas.Response{}, v.err
	}
	response, err := v.console.Broker.Sender(v.caller())(ctx, request, p, frames)
	if v.seq == 0 && response.Receipt != nil {
		v.seq = response.Receipt.Seq
	}
	return response, err
}

func (v *visit) sendOnce(
	ctx context.Context, request *schemas.Request, p any, frames *client.Frames,
) (schemas.Response, error) {
	request.RequestID = v.request
	return v.send(ctx, request, p, frames)
}

// histories links to workflows in the Temporal UI.
type histories struct {
	journal   *records.Journal
	namespace string
}

func (h histories) of(workflow records.Workflow, subject schemas.ID) string {
	return h.byID(h.journal.WorkflowID(workflow, subject))
}

// where lists the workflows that have this value of a search attribute.
func (h histories) where(attribute, value string) string {
	query := url.Values{"query": {fmt.Sprintf("%s=%q", attribute, value)}}
	return "temporal/namespaces/" + url.PathEscape(h.namespace) + "/workflows?" + query.Encode()
}

func (h histories) byID(id string) string {
	return "temporal/namespaces/" + url.PathEscape(h.namespace) + "/workflows/" + url.PathEscape(id)
}
