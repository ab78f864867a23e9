package engine

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

type wireUsage struct {
	Input, Output, CacheRead, CacheWrite int64
	Cost                                 struct{ Total float64 }
}

// usage is never negative: the catalogue marks a price that varies as -1.
func (u wireUsage) usage() Usage {
	return Usage{max(u.Input, 0), max(u.Output, 0), max(u.CacheRead, 0), max(u.CacheWrite, 0), max(u.Cost.Total, 0)}
}

type assistantMessage struct {
	Content []struct {
		Type, Text, ID, Name string
		Arguments            json.RawMessage
	}
	Usage                    wireUsage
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
			Result                struct{ Usage *wireUsage }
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
			if usage := event.Result.Usage; usage != nil {
				return e.config.Handler.Message(Message{Usage: usage.usage(), Stop: StopDone, Compaction: true})
			}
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

func (e *Engine) messageEnded(raw json.RawMessage) error {
	var from struct{ Role string }
	if err := json.Unmarshal(raw, &from); err != nil || from.Role != "assistant" {
		return err
	}
	var wire assistantMessage
	if err := json.Unmarshal(raw, &wire); err != nil {
		return fmt.Errorf("it sent a malformed message: %w", err)
	}
	message := Message{Usage: wire.Usage.usage(), Stop: wire.StopReason}
	finished := message.Stop != StopError && message.Stop != StopAborted
	var texts []string
	var offers []offer
	for _, block := range wire.Content {
		switch {
		case block.Type == "text":
			texts = append(texts, block.Text)
		case block.Type == "toolCall" && finished:
			call := Call{ID: e.bridge.uniqueID(block.ID), Tool: block.Name, Arguments: block.Arguments}
			message.Calls = append(message.Calls, call)
			offers = append(offers, offer{nativeID: block.ID, id: call.ID, tool: call.Tool})
		}
	}
	message.Text = strings.Join(texts, "\n")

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
