package engine

import (
	"errors"
	"strings"
	"testing"
)

// These cover what neither the pinned Pi nor the scripted model can be made to do.

func TestADialogIsCancelledAndATornLastLineIsDropped(t *testing.T) {
	e := &Engine{rpc: newRPC(t.Context())}
	err := e.readEvents(strings.NewReader(`{"type":"extension_ui_request","id":"d","method":"confirm","message":"Sure?"}` + "\n" + `{"type":"mess`))
	if !errors.Is(err, errHungUp) {
		t.Fatal(err)
	}
	if got := string(<-e.rpc.outbox); got != `{"type":"extension_ui_response","id":"d","cancelled":true}`+"\n" {
		t.Errorf("answered %s", got)
	}
}

func TestACallIsServedOnceAndOnlyFromTheLatestMessage(t *testing.T) {
	b := newBridge(t.Context(), nil)
	served := map[string]bool{}
	for message := 1; message <= 2; message++ {
		// Some servers give every call the same ID.
		b.publish([]offer{{"0", b.uniqueID("0"), "ls"}, {"0", b.uniqueID("0"), "ls"}})
		for _, r := range []request{{Message: message - 1, ID: "0", Tool: "ls"}, {Message: message, ID: "1", Tool: "ls"}, {Message: message, ID: "0", Tool: "bash"}} {
			if _, err := b.claim(r); err == nil {
				t.Errorf("served %+v", r)
			}
		}
		for range 3 {
			if call, err := b.claim(request{Message: message, ID: "0", Tool: "ls"}); err == nil {
				if served[call.ID] {
					t.Errorf("served %s twice", call.ID)
				}
				served[call.ID] = true
			}
		}
	}
	if len(served) != 4 {
		t.Errorf("served %v", served)
	}
}
