package broker

import (
	"testing"

	"github.com/mosaic-agents/mosaic/engine"
)

func TestAWorkToolPassesItsArgumentsOn(t *testing.T) {
	r := newRig(t)
	e := r.worker("coder", "contributor").execution()
	for arguments, works := range map[string]bool{
		`{"view": "tasks"}`: true, `{"view": "tasks", "inProject": true}`: true, `{"view": "tasks", "actor": "owner"}`: false,
	} {
		if got := (Agents{r.Broker}).Serve(t.Context(), e, engine.Call{ID: "call", Tool: "work_read", Arguments: []byte(arguments)}); got.IsError == works {
			t.Errorf("%s: got %+v", arguments, got)
		}
	}
}
