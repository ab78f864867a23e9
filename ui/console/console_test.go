package console

import (
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestLinksAndSessionsExpire(t *testing.T) {
	var all sessions
	now := time.Now()
	late, expires := all.invite(schemas.Actor{}, "", now)
	prompt, _ := all.invite(schemas.Actor{}, "/tasks", now)
	s, _ := all.redeem(late, "", expires.Add(time.Second))
	same(t, "the session of a late link", s, nil)

	s, landing := all.redeem(prompt, "", now)
	cookies := []*http.Cookie{s.cookie(sessionLife)}
	same(t, "where it leads", landing, "tasks")
	same(t, "found in time", all.find(s.base, cookies, now.Add(sessionLife-time.Second)) == s, true)
	same(t, "found too late", all.find(s.base, cookies, now.Add(sessionLife)), nil)
}

func TestADiffIsReadByItsStructureAndNotByItsContent(t *testing.T) {
	d := parseDiff(`diff --git a/a b.sql b/a b.sql
--- a/a b.sql	
+++ b/a b.sql	
@@ -7,2 +9,2 @@ select
 kept
--- limit 10
+++ limit 20
\ No newline at end of file
diff --git a/old "b/n\303\251w"
rename from old
rename to "n\303\251w"
diff --git "a/\"logo\".png" "b/\"logo\".png"
new file mode 100644
GIT binary patch
literal 1
+cmZQz
diff --git a/gone b/gone
deleted file mode 100644
--- a/gone
+++ /dev/null
@@ -1 +0,0 @@
-dos` + "\r\n")
	var files []string
	for _, file := range d.Files {
		files = append(files, fmt.Sprintf("%s %v +%d -%d", file.Path, file.Notes, file.Added, file.Deleted))
	}
	same(t, "files", files, []string{
		"a b.sql [] +1 -1",
		"néw [was old] +0 -0",
		`"logo".png [new binary] +0 -0`,
		"gone [deleted] +0 -1",
	})
	same(t, "lines", d.Files[0].Lines[1:4], []diffLine{
		{"kept", 7, 9, 0, nil, []span{{"kept", false}}},
		{"deleted", 8, 0, 0, nil, []span{{"--", true}, {" limit ", false}, {"10", true}}},
		{"added", 0, 10, 0, nil, []span{{"++", true}, {" limit ", false}, {"20", true}}},
	})
	same(t, "a carriage return", d.Files[3].Lines[1].Spans, []span{{"dos␍", false}})
	same(t, "a missing line end", d.Files[0].Lines[4].Spans, []span{{`\ No newline at end of file`, false}})
}

func TestTheWordsThatChangedAreMarkedUnlessTheLineIsRewritten(t *testing.T) {
	added := func(before, after string) diffLine {
		return parseDiff("@@ -1 +1 @@\n-" + before + "\n+" + after + "\n").Files[0].Lines[2]
	}
	same(t, "one word", added("naïve = 1;", "naïve = 20;"),
		diffLine{"added", 0, 1, 0, nil, []span{{"naïve = ", false}, {"20", true}, {";", false}}})
	same(t, "two words", added("open(path, flags)", "create(path, mode)").Spans,
		[]span{{"create", true}, {"(path, ", false}, {"mode", true}, {")", false}})
	same(t, "another line", added("return nothing", "panic(why)").Spans, []span{{"panic(why)", false}})
	same(t, "bad UTF-8", added("name = \xff1", "name = \xff2").Spans, []span{{"name = \xff", false}, {"2", true}})
}

func TestAPartThatCannotBeParsedIsShownAsItIs(t *testing.T) {
	file := parseDiff("diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -x +y @@\n+seen\n").Files[0]
	same(t, "its path", file.Path, "x")
	same(t, "its last line", file.Lines[len(file.Lines)-1].Spans, []span{{"+seen", false}})
}

func TestAHugeDiffCountsWhatItLeavesOut(t *testing.T) {
	file := parseDiff("@@ -0,0 +1,3000 @@\n" + strings.Repeat("+line\n", 3000)).Files[0]
	same(t, "added, shown and left out", []int{
		file.Added,
		len(file.Lines),
		file.MoreLines,
	}, []int{3000, maxFileLines, 3001 - maxFileLines})
	const lines = maxParsedLines + 5
	file = parseDiff(fmt.Sprintf("@@ -0,0 +1,%d @@\n", lines) + strings.Repeat("+\n", lines)).Files[0]
	same(t, "beyond what is parsed", []int{file.Added, file.MoreLines}, []int{lines, lines + 1 - maxFileLines})
	same(t, "files left out", parseDiff(strings.Repeat("diff --git a/x b/x\n", maxDiffFiles+3)).MoreFiles, 3)
}

func TestAGraphPutsEachTaskRightOfItsPrerequisitesAndOverNoOther(t *testing.T) {
	task := func(id schemas.ID, after ...schemas.ID) schemas.TaskView {
		return schemas.TaskView{ID: id, Purpose: "Do it", After: after}
	}
	g := graphOf([]schemas.TaskView{
		task("last", "first", "left", "right"),
		task("left", "first"),
		task("right", "first", "elsewhere"),
		task("first"),
		task("alone"),
	})
	same(t, "boxes and edges", []int{len(g.Boxes), len(g.Edges)}, []int{5, 5})
	for _, a := range g.Boxes {
		same(t, "inside the picture", a.X+boxWidth <= g.Width && a.Y+boxHeight <= g.Height && a.Y >= 0, true)
		for _, b := range g.Boxes {
			for _, id := range a.Task.After {
				same(t, fmt.Sprint(a.Task.ID, " is right of ", id), id != b.Task.ID || b.X+boxWidth < a.X, true)
			}
			apart := a == b || a.X != b.X || max(a.Y-b.Y, b.Y-a.Y) > boxHeight
			same(t, fmt.Sprint(a.Task.ID, " is clear of ", b.Task.ID), apart, true)
		}
	}
}

func TestTheChartShowsTokensWhenNoPriceIsKnown(t *testing.T) {
	days := []schemas.DaySpend{{Day: "2026-03-01"}, {Day: "2026-03-02"}}
	same(t, "with no use", chartOf(days), chart{})
	days[0].Usage.InputTokens = 3000
	c := chartOf(days)
	same(t, "scale", []string{c.Unit, c.Rules[0].Label}, []string{"Tokens", "4k"})
	days[1].Usage.CostUSD = 7
	c = chartOf(days)
	same(t, "scale", []string{c.Unit, c.Rules[0].Label}, []string{"US dollars", "$8.00"})
	same(t, "heights", []float64{c.Bars[0].Height, c.Bars[1].Height}, []float64{0, (chartBase - chartTop) * 7 / 8})
}

func TestAMessageKeepsItsMarkupAsText(t *testing.T) {
	same(t, "sentence", string(sentence("run `a <b>` or `c` <i> `d")),
		"Run <code>a &lt;b&gt;</code> or <code>c</code> &lt;i&gt; `d")
}

func TestAMessageKeepsItsFences(t *testing.T) {
	const fenced = "It says:\n```sh\nls\n```\nand ``twice``"
	same(t, "sentence", string(sentence(fenced)), fenced)
}

func TestChecksOfSeveralLinesSurviveTheirField(t *testing.T) {
	checks := []schemas.Text{"make test", "if true; then\n\n  ls\nfi", "true"}
	request := &http.Request{Form: url.Values{"checks": {checkLines(schemas.Criteria(checks, nil))}}}
	same(t, "checks", form{r: request}.checks(), checks)
}
