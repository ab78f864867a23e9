package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

type assistantMessage struct {
	Content                  []struct{ Type, Text, ID string }
	StopReason, ErrorMessage string
}

// readEvents handles Pi's standard output, one record at a time and in order.
func (e *Engine) readEvents(stdout io.Reader) error {
	return readRecords(stdout, func(line []byte) error {
		var event struct {
			Type, Method, Title string
			response
			Message               json.RawMessage
			AssistantMessageEvent struct{ Type, Delta string }
			Result                *struct{}
			ErrorMessage          string
		}
		if err := json.Unmarshal(line, &event); err != nil {
			return fmt.Errorf("it sent a record that is not an event: %w", err)
		}
		switch event.Type {
		case "response":
			e.rpc.deliver(event.response)
		case "message_update":
			if event.AssistantMessageEvent.Type == "text_delta" {
				e.config.Handler.Text(event.AssistantMessageEvent.Delta)
			}
		case "message_end":
			return e.messageEnded(event.Message)
		case "compaction_end":
			return e.compactionEnded(event.Result != nil, event.ErrorMessage)
		case "agent_settled":
			if t := e.turn.Swap(nil); t != nil {
				close(t.settled)
			}
		case "extension_ui_request":
			e.cancelDialog(event.ID, event.Method, event.Title)
		case "extension_error":
			return fmt.Errorf("its bridge failed: %s", event.Error)
		}
		return nil
	})
}

// cancelDialog answers every request, so that one of an unknown kind cannot hold up the turn.
func (e *Engine) cancelDialog(id, kind, title string) {
	e.rpc.tell(command{Type: "extension_ui_response", ID: id, Cancelled: true})
	asksNothing := kind == "notify" || strings.HasPrefix(kind, "set")
	if h, ok := e.config.Handler.(interface{ Dialog(kind, title string) }); ok && !asksNothing {
		h.Dialog(kind, title)
	}
}

func (e *Engine) compactionEnded(succeeded bool, problem string) error {
	if err := e.diskFault(problem); err != nil {
		return err
	}
	if succeeded {
		return e.config.Handler.Message(Message{Stop: StopDone, Compaction: true})
	}
	if failure := e.relay.Failure(); failure != nil && problem != "" {
		problem = failure.Detail
	}
	return e.config.Handler.Message(Message{Stop: StopError, Compaction: true, Text: cmp.Or(problem, "it was stopped")})
}

func (e *Engine) messageEnded(raw json.RawMessage) error {
	var from struct{ Role string }
	if err := json.Unmarshal(raw, &from); err != nil || from.Role != "assistant" {
		return err
	}
	var wire assistantMessage
	if err := json.Unmarshal(raw, &wire); err != nil {
		return fmt.Errorf("it sent a malformed message: %w", err)
	}
	if err := e.diskFault(wire.ErrorMessage); err != nil {
		return err
	}
	message := Message{Stop: wire.StopReason}
	finished := message.Stop != StopError && message.Stop != StopAborted
	var texts, nativeIDs []string
	for _, block := range wire.Content {
		switch {
		case block.Type == "text":
			texts = append(texts, block.Text)
		case block.Type == "toolCall" && finished:
			nativeIDs = append(nativeIDs, block.ID)
		}
	}
	message.Text = strings.Join(texts, "\n")
	offers, err := e.offersOf(nativeIDs)
	if err != nil {
		return err
	}
	for _, o := range offers {
		message.Calls = append(message.Calls, o.call)
	}

	e.bridge.catchUp()
	if err := e.config.Handler.Message(message); err != nil {
		return err
	}
	if t := e.turn.Load(); t != nil {
		t.outcome = Turn{Stop: message.Stop, Text: message.Text, Error: wire.ErrorMessage}
	}
	e.bridge.publish(offers)
	return nil
}

// offersOf pairs the calls of Pi's message with those that the relay saw. Pi's own arguments are never used, since it
// completes JSON that was cut off, and converts values to the types that a schema asks for.
func (e *Engine) offersOf(nativeIDs []string) (offers []offer, err error) {
	if len(nativeIDs) == 0 {
		return nil, nil
	}
	sent := e.relay.TakeCalls()
	if len(sent) != len(nativeIDs) {
		const text = "its message has %d tool calls, and the model's answer had %d"
		return nil, fmt.Errorf(text, len(nativeIDs), len(sent))
	}
	for i, nativeID := range nativeIDs {
		offers = append(offers, offer{nativeID: nativeID, call: Call{
			ID:        e.bridge.uniqueID(nativeID),
			Tool:      sent[i].Name,
			Arguments: []byte(sent[i].Arguments),
			Cut:       sent[i].Cut,
		}})
	}
	return offers, nil
}
