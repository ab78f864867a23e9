//go:build cluster

package records

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/dev/postgres"
)

func TestAJournalWorksBehindPgBouncerInSessionMode(t *testing.T) {
	at := Server{URL: postgres.Pooled(t, "session"), Patience: 3 * time.Second}
	_, err := at.Probe(t.Context())
	check(t, err)
	here, there := joinAs(t, at, "here"), joinAs(t, at, "there")
	changed, stop := there.Watch(home)
	defer stop()
	here.publishBundle(random(10))
	<-changed
	if verdict, err := there.Verify(t.Context(), ""); err != nil || !verdict.Intact || verdict.Entries == 0 {
		t.Errorf("got %+v and %v", verdict, err)
	}

	var settings string
	const query = `SELECT current_setting('idle_in_transaction_session_timeout') || ' ' || current_setting('jit')`
	check(t, here.writer.QueryRowContext(t.Context(), query).Scan(&settings))
	if settings != "3s off" {
		t.Errorf("the writer's settings are %q", settings)
	}
	if _, err := OpenShared(t.Context(), at, t.TempDir(), "here"); !strings.Contains(fmt.Sprint(err), "another daemon") {
		t.Errorf("a second daemon as the same host got %v", err)
	}
}

func TestPgBouncerInAModeThatKeepsNoSessionIsRefusedWithTheFix(t *testing.T) {
	for _, mode := range []string{"transaction", "statement"} {
		at := Server{URL: postgres.Pooled(t, mode), Patience: 2 * time.Second}
		_, probed := at.Probe(t.Context())
		_, opened := OpenShared(t.Context(), at, t.TempDir(), "here")
		for _, err := range []error{probed, opened} {
			if !strings.Contains(fmt.Sprint(err), "pool_mode = session") {
				t.Errorf("in %s mode, got %v", mode, err)
			}
		}
	}
}
