package console

import (
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/formats/testlines"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

var formats = template.FuncMap{
	"once":         schemas.NewID,
	"testLines":    testlines.Of,
	"testCaveat":   testlines.Caveat,
	"markdown":     markdown,
	"title":        title,
	"capital":      capital,
	"sentence":     sentence,
	"count":        count,
	"money":        money,
	"cost":         cost,
	"timeSpent":    flows.TimeSpent,
	"took":         flows.Took,
	"did":          flows.Did,
	"place":        flows.Place,
	"picturePath":  picturePath,
	"scopeOf":      flows.ScopeOf,
	"stepPath":     stepPath,
	"compact":      compact,
	"bytes":        bytesOf,
	"relative":     relative,
	"state":        stateOf,
	"fenced":       func(text string) bool { return strings.Contains(text, "```") },
	"needState":    needState,
	"linkOf":       linkOf,
	"limits":       flows.Limits,
	"callLine":     policy.CallLine,
	"inZone":       inZone,
	"lines":        linesOf,
	"clock":        func(t schemas.Time) string { return t.Time().Local().Format("Jan 2, 15:04:05 MST") },
	"milliseconds": func(n int64) schemas.Duration { return schemas.DurationOf(time.Duration(n) * time.Millisecond) },
	"digest":       func(d schemas.Digest) string { return fmt.Sprintf("%.12s", d.Hex()) },
}

// title is the first line of a text.
func title(text schemas.Text) string {
	line, _, _ := strings.Cut(strings.TrimSpace(string(text)), "\n") // a text of one line is its own first
	return inert.Line(line, 120)
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// quoted matches a command between single backticks, or else a run of them, as a fence has.
var quoted = lazy.Regexp("``+|`[^`\n]+`+")

// sentence shows one of the daemon's messages, in which commands stand between backticks.
func sentence(message string) template.HTML {
	escaped := template.HTMLEscapeString(capital(message))
	return template.HTML(quoted().ReplaceAllStringFunc(escaped, func(match string) string {
		if strings.Count(match, "`") != 2 || match == "``" {
			return match
		}
		return "<code>" + strings.Trim(match, "`") + "</code>"
	}))
}

// inZone gives a time as the clocks of a schedule's zone show it.
func inZone(t schemas.Time, zone schemas.Label) (string, error) {
	location, err := time.LoadLocation(string(zone))
	if err != nil {
		return "", err
	}
	return t.Time().In(location).Format("Jan 2, 15:04 MST"), nil
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func money(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", usd)
}

// cost is what a usage came to, and says if that is only an estimate.
func cost(usage schemas.Usage) string {
	if usage.OnPlan() {
		return "plan use"
	}
	if usage.Estimated && usage.CostUSD > 0 {
		return "an estimated " + money(usage.CostUSD)
	}
	return money(usage.CostUSD)
}

func scaled(n, step float64, units ...string) string {
	for ; n >= 999.5 && len(units) > 1; units = units[1:] {
		n /= step
	}
	return fmt.Sprintf("%.3g%s", n, units[0])
}

func compact(n int64) string { return scaled(float64(n), 1000, "", "k", "M", "B", "T") }
func bytesOf(n int64) string { return scaled(float64(n), 1024, " B", " KiB", " MiB", " GiB", " TiB") }

func relative(t schemas.Time) string {
	since := time.Since(t.Time())
	form := "%s ago"
	if since < 0 {
		since = -since
		form = "in %s"
	}
	switch {
	case since < time.Minute && form == "in %s":
		return "in under a minute"
	case since < time.Minute:
		return "just now"
	case since < time.Hour:
		return fmt.Sprintf(form, fmt.Sprint(int(since.Minutes()), " min"))
	case since < 48*time.Hour:
		return fmt.Sprintf(form, count(int(since.Hours()), "hour"))
	}
	return fmt.Sprintf(form, count(int(since.Hours()/24), "day"))
}

// linesOf sums the lines that a result adds and deletes.
func linesOf(result schemas.Result) schemas.FileStat {
	var listed schemas.FileStat
	for _, file := range result.Files {
		listed.Added += file.Added
		listed.Deleted += file.Deleted
	}
	// A result of format 1 has no totals.
	return schemas.FileStat{Added: max(result.Added, listed.Added), Deleted: max(result.Deleted, listed.Deleted)}
}
