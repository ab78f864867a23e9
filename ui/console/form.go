package console

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// form reads a request's path, query and form. A value that cannot be used fails the visit.
type form struct {
	*failure
	r *http.Request
}

func (f form) id() schemas.ID { return schemas.ID(f.r.PathValue("id")) }

// field is a value of the form or the query, with a browser's line ends undone.
func (f form) field(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(f.r.FormValue(name), "\r\n", "\n"))
}

// number is a field that our own page filled in, or 0.
func (f form) number(name string) int64 {
	n, _ := strconv.ParseInt(f.field(name), 10, 54) // anything else gives 0, or the nearest number that fits
	return max(n, 0)
}

// shown returns a reference at the revision that the page showed, which a field holds.
func (f form) shown(ref schemas.RecordRef, field string) schemas.RecordRef {
	ref.Revision = schemas.Revision(f.number(field))
	return ref
}

// before is the cursor of a listing that starts with the newest.
func (f form) before() int64 { return cmp.Or(f.number("before"), newest) }

// listing asks for the page of a listing that the query names.
func (f form) listing() schemas.ReadWork {
	return schemas.ReadWork{Before: f.before(), Page: schemas.Page{Limit: listLength}}
}

// earlier links to the page of this listing at a cursor, if there is one.
func (f form) earlier(path string, cursor int64) string {
	if cursor == 0 {
		return ""
	}
	query := f.r.URL.Query()
	query.Set("before", strconv.FormatInt(cursor, 10))
	return path + "?" + query.Encode()
}

// project is the scope of a listing: the project in its query, or else everything.
func (f form) project() schemas.Scope {
	if project := f.field("project"); project != "" {
		return schemas.InProject(schemas.ID(project))
	}
	return schemas.System()
}

func (f form) purpose() schemas.Text {
	if f.field("purpose") == "" {
		f.fail(invalid("the task is empty; say what you want done"))
	}
	return schemas.Text(f.field("purpose"))
}

func (f form) message() schemas.Text {
	if f.field("text") == "" {
		f.fail(invalid("the message is empty; type what the agent is to be told"))
	}
	return schemas.Text(f.field("text"))
}

// checks has one to a line. A line that is indented goes on with the check above it.
func (f form) checks() (checks []schemas.Text) {
	for line := range strings.Lines(f.field("checks")) {
		rest, indented := strings.CutPrefix(strings.TrimSuffix(line, "\n"), checkIndent)
		if indented && checks != nil {
			checks[len(checks)-1] += schemas.Text("\n" + rest)
		} else if script := strings.TrimSpace(line); script != "" {
			checks = append(checks, schemas.Text(script))
		}
	}
	return checks
}

const checkIndent = "  "

// checkLines writes checks as the form reads them.
func checkLines(criteria []schemas.Criterion) string {
	var lines []string
	for _, criterion := range criteria {
		if criterion.Check != "" {
			script := strings.TrimSpace(string(criterion.Check))
			lines = append(lines, strings.ReplaceAll(script, "\n", "\n"+checkIndent))
		}
	}
	return strings.Join(lines, "\n")
}

func (f form) terms() schemas.Terms {
	return schemas.Terms{
		Priority:    f.whole("priority", fieldNames["priority"], 0, 4),
		MaxAttempts: f.whole("attempts", fieldNames["maxAttempts"], 1, 100),
		Endpoints:   f.endpoints(),
		ReviewerID:  schemas.ID(f.field("reviewer")),
		Budget:      f.budget(),
	}
}

func (f form) whole(name, label string, least, most int) int {
	n, err := strconv.Atoi(f.field(name))
	if err != nil || n < least || n > most {
		f.fail(invalid("%s takes a whole number from %d to %d, not %q", label, least, most, f.field(name)))
	}
	return n
}

// budget leaves a bound that was not typed at zero, which keeps its default.
func (f form) budget() (b schemas.Budget) {
	if typed := f.field("usd"); typed != "" {
		usd, err := strconv.ParseFloat(strings.TrimPrefix(typed, "$"), 64)
		inRange := usd > 0 && usd <= 1e6
		if err != nil || !inRange {
			f.fail(invalid("the budget takes an amount in US dollars above 0, such as 2.50, not %q", typed))
		}
		b.USD = usd
	}
	if f.field("tokens") != "" {
		b.Tokens = int64(f.whole("tokens", fieldNames["tokens"], 1, 1e15))
	}
	if f.field("turns") != "" {
		b.Turns = int64(f.whole("turns", fieldNames["turns"], 1, 1e9))
	}
	return b
}

func (f form) endpoints() []schemas.Endpoint {
	grants := strings.Fields(strings.ReplaceAll(f.field("network"), ",", " "))
	endpoints, err := flows.Endpoints[schemas.Endpoint](grants)
	if err != nil {
		f.fail(invalid("there is a fault in %s: %s", fieldNames["endpoints"], err))
	}
	slices.Sort(endpoints)
	return endpoints
}
