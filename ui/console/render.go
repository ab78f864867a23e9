package console

import (
	"cmp"
	"context"
	"embed"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

//go:embed templates static
var embedded embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(formats).ParseFS(embedded, "templates/*.html"))
})

func static() http.Handler { return http.FileServerFS(embedded) }

// page is what a template is given. Its links are relative to Base.
type page struct {
	Template, Title, Section string
	// Here is where the page is fetched anew, and Live the stream that says when.
	Here, Live string
	Data       any

	Base  string
	Actor schemas.Actor
	Seq   int64
	// Problem is why a form failed, and Form what had been typed.
	Problem *schemas.Refusal
	Form    url.Values
	// Caveat is what the form that led here could not do, though it went through.
	Caveat string
}

// action carries out a form, and returns the page to go to, or "" to stay.
type action func(context.Context, *visit) (next string, err error)

func (v *visit) act(actions map[string]action, build func(*visit) page) {
	next := ""
	if err := readForm(v.r); err != nil {
		v.fail(invalid("the form cannot be read (%s); send less text, or fewer files", err))
	} else if do := actions[v.r.PostForm.Get("do")]; do == nil {
		v.fail(invalid("this page has no such action; reload it"))
	} else {
		next = v.once(do)
	}
	if problem := v.err; problem != nil {
		v.err = nil
		v.show(build, problem)
		return
	} else if v.caveat != "" { // a redirect would lose it
		v.show(build, nil)
		return
	}
	http.Redirect(v.w, v.r, v.session.base+cmp.Or(next, v.here()), http.StatusSeeOther)
}

func (v *visit) here() string { return strings.TrimPrefix(v.r.URL.RequestURI(), "/") }

func (v *visit) show(build func(*visit) page, problem error) {
	v.problem = problem
	p := build(v)
	status := http.StatusOK
	if v.err != nil {
		var refusal *schemas.Refusal
		refusal, status = explain(v.err)
		p = page{Template: "failure", Title: http.StatusText(status), Data: refusal}
	} else if problem != nil {
		p.Problem, _ = explain(problem) // a form that failed has one status, whatever the reason
		status = http.StatusUnprocessableEntity
	}
	p.Base = v.session.base
	p.Actor = v.session.actor
	p.Seq = v.seq
	p.Here = cmp.Or(p.Here, v.here())
	p.Form = v.r.Form
	p.Caveat = v.caveat
	v.console.render(v.w, status, p)
}

var statuses = map[schemas.Reason]int{
	schemas.ReasonInvalidRequest:   http.StatusBadRequest,
	schemas.ReasonNotAuthorized:    http.StatusForbidden,
	schemas.ReasonMissingState:     http.StatusNotFound,
	schemas.ReasonAuditUnavailable: http.StatusServiceUnavailable,
	"":                             http.StatusInternalServerError,
}

func explain(err error) (refusal *schemas.Refusal, status int) {
	reason := schemas.ReasonOf(err)
	return &schemas.Refusal{Reason: reason, Message: inPageWords(err)}, cmp.Or(statuses[reason], http.StatusConflict)
}

// render makes the whole page inert, so that no template can forget to: a character that would reorder
// or hide text is spelled out wherever it came from.
func (c *Console) render(w http.ResponseWriter, status int, p page) {
	var out strings.Builder
	if err := templates().ExecuteTemplate(&out, p.Template, p); err != nil {
		c.Broker.Log.Error("a page of the console failed", "page", p.Template, "error", err)
		http.Error(w, "This page could not be drawn. The daemon's log says why.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, inert.Text(out.String())) // the browser may have left
}
