package scripted

import (
	"encoding/json"
	"maps"
	"time"
)

func decodeResponses(body []byte, r *Request) error {
	var wire struct {
		Model, Instructions string
		Tools               []struct{ Name string }
		Input               []struct {
			Type, Role      string
			Content, Output content
			Tools           []struct{ Name string }
			function
		}
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return err
	}
	r.Model = wire.Model
	r.System = wire.Instructions
	for _, tool := range wire.Tools {
		r.Tools = append(r.Tools, tool.Name)
	}
	for _, item := range wire.Input {
		for _, tool := range item.Tools {
			r.Tools = append(r.Tools, tool.Name)
		}
		switch {
		case item.Role == "system" || item.Role == "developer":
			r.System += item.Content.text()
		case item.Role != "":
			r.Messages = append(r.Messages, Message{Role: item.Role, Text: item.Content.text()})
		case item.Type == "function_call_output":
			r.Messages = append(r.Messages, Message{Role: "tool", Text: item.Output.text()})
		case item.Type == "function_call":
			call, err := item.call()
			if err != nil {
				return err
			}
			// This API sends the text and each call of one message as separate items.
			if r.Last().Role != "assistant" {
				r.Messages = append(r.Messages, Message{Role: "assistant"})
			}
			last := &r.Messages[len(r.Messages)-1]
			last.Calls = append(last.Calls, call)
		}
	}
	return nil
}

func streamResponses(s *stream, a answer) {
	output := []object{}
	emit := func(name string, data object) {
		data["sequence_number"] = s.sequence
		s.sequence++
		s.event("response."+name, data)
	}
	response := object{"id": "resp_" + a.id, "object": "response", "created_at": time.Now().Unix(), "model": a.model}
	emit("created", object{"response": with(response, object{"status": "in_progress", "output": output})})

	if a.text != "" {
		item := object{"id": "msg_" + a.id, "type": "message", "role": "assistant"}
		at := object{"item_id": item["id"], "output_index": 0, "content_index": 0}
		text := object{"type": "output_text", "text": a.text, "annotations": []object{}}
		emit("output_item.added", object{
			"output_index": 0,
			"item":         with(item, object{"status": "in_progress", "content": []object{}}),
		})
		emit("content_part.added", with(at, object{"part": with(text, object{"text": ""})}))
		for _, delta := range deltas(a.text) {
			emit("output_text.delta", with(at, object{"delta": delta}))
		}
		emit("output_text.done", with(at, object{"text": a.text}))
		emit("content_part.done", with(at, object{"part": text}))
		item = with(item, object{"status": "completed", "content": []object{text}})
		emit("output_item.done", object{"output_index": 0, "item": item})
		output = append(output, item)
	}
	for _, call := range a.calls {
		item := object{"id": "fc_" + call.id, "type": "function_call", "call_id": "call_" + call.id, "name": call.name}
		at := object{"item_id": item["id"], "output_index": len(output)}
		emit("output_item.added", object{
			"output_index": len(output),
			"item":         with(item, object{"status": "in_progress", "arguments": ""}),
		})
		for _, delta := range deltas(call.arguments) {
			emit("function_call_arguments.delta", with(at, object{"delta": delta}))
		}
		emit("function_call_arguments.done", with(at, object{"arguments": call.arguments}))
		item = with(item, object{"status": "completed", "arguments": call.arguments})
		emit("output_item.done", object{"output_index": len(output), "item": item})
		output = append(output, item)
	}

	status := a.stop("completed", "completed", "incomplete")
	if a.truncated {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	emit(status, object{"response": with(response, object{"status": status, "output": output, "usage": object{
		"input_tokens": a.input, "output_tokens": a.output, "total_tokens": a.input + a.output,
		"input_tokens_details": object{"cached_tokens": 0}, "output_tokens_details": object{"reasoning_tokens": 0},
	}})})
}

// with returns a copy of base with more fields.
func with(base, more object) object {
	merged := maps.Clone(base)
	maps.Copy(merged, more)
	return merged
}
