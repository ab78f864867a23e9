package workers

import (
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/config/settings"
)

func TestAMoveThatOnlyHadToSetItsFileAsideIsDone(t *testing.T) {
	h := home.Home{Data: t.TempDir()}
	journal, release, err := OpenJournal(t.Context(), h, settings.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	release()
	if err := writeID(h, sharedFile, journal.Epoch()); err != nil {
		t.Fatal(err)
	}
	_, err = MoveJournal(t.Context(), h, settings.Settings{JournalURL: "postgres:///mosaic?host=" + t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "nothing to move") {
		t.Errorf("got %v", err)
	}
}
