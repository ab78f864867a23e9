package console

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// newest is a cursor beyond every entry.
const newest = 1<<53 - 1

// visit is one request of a session. Its first failure sticks, and turns later requests into no-ops.
type visit struct {
	*Console
	*session
	w   http.ResponseWriter
	r   *http.Request
	err error
	// caveat is what a form could not do, though it went through.
	caveat string
	// seq is where the journal stood at the visit's first request. A live page goes on from there.
	seq int64
	// parts go first in the form's request.
	parts []schemas.Part
}

func (v *visit) fail(err error) { v.err = cmp.Or(v.err, err) }

func absent(format string, args ...any) error {
	return schemas.Refuse(schemas.ReasonMissingState, format, args...)
}

func invalid(format string, args ...any) error {
	return schemas.Refuse(schemas.ReasonInvalidRequest, format, args...)
}

func request[A any](v *visit, r schemas.Request, parameters any) (answer A) {
	frame, err := r.Encode(parameters)
	if v.fail(err); v.err != nil {
		return answer
	}
	response := v.Broker.Serve(v.r.Context(), broker.Caller{Actor: v.actor}, frame)
	if v.fail(response.Decode(&answer)); v.seq == 0 && response.Receipt != nil {
		v.seq = response.Receipt.Seq
	}
	return answer
}

func ask[A any](v *visit, operation schemas.Operation, scope schemas.Scope, parameters any) A {
	return request[A](v, schemas.Request{Operation: operation, Scope: scope}, parameters)
}

// submit asks under the form's own request ID, so that a form which is sent twice acts once.
func submit[A any](v *visit, operation schemas.Operation, scope schemas.Scope, parameters any, expected ...schemas.RecordRef) A {
	once := schemas.RequestID(v.field("once"))
	return request[A](v, schemas.Request{RequestID: once, Operation: operation, Scope: scope, ExpectedRefs: expected, First: v.parts}, parameters)
}

// first adds a request to the one that the form submits next. All of them take effect, or none does.
func (v *visit) first(operation schemas.Operation, scope schemas.Scope, parameters any, expected ...schemas.RecordRef) {
	part, err := schemas.Request{Operation: operation, Scope: scope, ExpectedRefs: expected}.Part(parameters)
	v.fail(err)
	v.parts = append(v.parts, part)
}

func (v *visit) work(scope schemas.Scope, p schemas.ReadWork) schemas.Work {
	return ask[schemas.Work](v, schemas.OpWorkRead, scope, p)
}

// recordsOf reads one page of the records of P's kind.
func recordsOf[P schemas.Payload](v *visit, scope schemas.Scope, p schemas.ReadWork) (typed []schemas.Typed[P], next int64) {
	var payload P
	p.View, p.Kind = schemas.ViewRecords, payload.RecordKind()
	work := v.work(scope, p)
	for _, record := range work.Records {
		one, err := schemas.As[P](record)
		v.fail(err)
		typed = append(typed, one)
	}
	return typed, work.Next
}

// only returns what the path's ID names.
func only[T any](v *visit, noun string, found []T) (one T) {
	if len(found) > 0 {
		return found[0]
	} else if v.r.Method == http.MethodGet && schemas.ReasonOf(v.err) == schemas.ReasonInvalidRequest {
		v.err = nil // what is no ID names nothing
	}
	v.fail(absent("there is no %s %s", noun, v.id()))
	return one
}

func (v *visit) id() schemas.ID { return schemas.ID(v.r.PathValue("id")) }

// field is a value of the form or the query, with a browser's line ends undone.
func (v *visit) field(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.r.FormValue(name), "\r\n", "\n"))
}

// number is a field that our own page filled in, or 0.
func (v *visit) number(name string) int64 {
	n, _ := strconv.ParseInt(v.field(name), 10, 54)
	return max(n, 0)
}

// before is the cursor of a listing that starts with the newest.
func (v *visit) before() int64 { return cmp.Or(v.number("before"), newest) }

// earlier links to the page of this listing at a cursor, if there is one.
func (v *visit) earlier(path string, cursor int64) string {
	if cursor == 0 {
		return ""
	}
	query := v.r.URL.Query()
	query.Set("before", strconv.FormatInt(cursor, 10))
	return path + "?" + query.Encode()
}

// history links to a workflow in the Temporal UI.
func (v *visit) history(workflow records.Workflow, subject schemas.ID) string {
	return v.workflow(v.Broker.Journal.WorkflowID(workflow, subject))
}

func (v *visit) workflow(id string) string {
	return "temporal/namespaces/" + url.PathEscape(v.Namespace) + "/workflows/" + url.PathEscape(id)
}
