package records_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/recordstest"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestASearchTakesItsWordsAsText(t *testing.T) {
	l := recordstest.Open(t)
	purposes := map[schemas.ID]string{
		"plain":   "Fix the flaky test",
		"signs":   `Cover 100% of a_b in "C:\dir"`,
		"foreign": "Größe der ÜBERSICHT, 支払い画面",
		"long":    strings.Repeat("x", 2000) + " beyond",
		"dropped": "Another flaky one",
	}
	l.Admit(func(tx *records.Tx) {
		for id, purpose := range purposes {
			task := schemas.Task{Purpose: schemas.Text(purpose), Criteria: schemas.Criteria(nil, nil), Status: schemas.WorkProposed}
			if id == "dropped" {
				task.Status = schemas.WorkCanceled
			}
			tx.Records.Publish(schemas.RecordRef{Kind: schemas.KindTask, ID: id, Scope: schemas.InProject("repo")}, task)
		}
	})
	for search, want := range map[records.Search]string{
		{Words: "FLAKY"}:                                "dropped plain",
		{Words: "test flaky"}:                           "plain",
		{Words: "flaky", State: schemas.StateLanded}:    "plain",
		{Words: "another", State: schemas.StateGivenUp}: "dropped",
		{Words: "%"}:                                    "signs",
		{Words: "_"}:                                    "signs",
		{Words: `"c:\dir"`}:                             "signs",
		{Words: "übersicht 画面"}:                         "foreign",
		{Words: "fore"}:                                 "foreign",
		{Words: "eign"}:                                 "",
		{Words: "proposed"}:                             "",
		{Words: "beyond"}:                               "",
	} {
		var ids []string
		for _, summary := range recordstest.Read(l, func(v *records.View) []records.TaskSummary {
			return v.Tasks.Summaries(records.Filter{}, search)
		}) {
			ids = append(ids, string(summary.ID))
		}
		slices.Sort(ids)
		if got := strings.Join(ids, " "); got != want {
			t.Errorf("%+v finds %q, want %q", search, got, want)
		}
	}
}
