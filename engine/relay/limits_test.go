package relay

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// Each form takes the place of a call in the answer, and a piece of text or of arguments.
var (
	textForms = map[string]string{
		"completions":           `{"choices":[{"index":%d,"delta":{"content":%q}}]}`,
		"completions reasoning": `{"choices":[{"index":%d,"delta":{"content":null,"reasoning_content":%q}}]}`,
		"completions in parts":  `{"choices":[{"index":%d,"delta":{"content":[{"text":%q}]}}]}`,
		"anthropic":             `{"type":"content_block_delta","index":%d,"delta":{"text":%q}}`,
		"anthropic thinking":    `{"type":"content_block_delta","index":%d,"delta":{"thinking":%q}}`,
		"responses":             `{"type":"response.output_text.delta","output_index":%d,"delta":%q}`,
	}
	callForms = map[string]string{
		"completions": `{"choices":[{"delta":{"tool_calls":[{"index":%d,"function":{"arguments":%q}}]}}]}`,
		"anthropic":   `{"type":"content_block_delta","index":%d,"delta":{"partial_json":%q}}`,
		"responses":   `{"type":"response.function_call_arguments.delta","output_index":%d,"delta":%q}`,
	}
)

func event(form string, call int, piece string) string {
	return "data: " + fmt.Sprintf(form, call, piece) + "\n\n"
}

// inPieces sends a text of one call some bytes at a time.
func inPieces(form, text string, size int) string {
	var all strings.Builder
	for piece := range slices.Chunk([]byte(text), size) {
		all.WriteString(event(form, 0, string(piece)))
	}
	return all.String()
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestAnAnswerIsPassedOnWithinItsLimitsAndRefusedOnceBeyondThem(t *testing.T) {
	type sample struct{ events, limit string }
	large := strings.Repeat("x", maxAnswerBytes+1)
	samples := map[string]sample{
		"one long line":  {"data: " + strings.Repeat("x", maxEventBytes), eventLimit},
		"one long event": {strings.Repeat(": "+large+"\n", 4), eventLimit},
		"a deep event":   {`data: {"content_block":{"input":` + nested(3000) + "}}\n\n", nestingLimit},
		"a whole call":   {event(`{"output_index":%d,"item":{"arguments":%q}}`, 0, nested(3000)), nestingLimit},
		"a large call":   {event(`{"output_index":%d,"arguments":%q}`, 0, large), answerLimit},
	}
	padded := `{"choices":[{"index":%d,"delta":{"content":%q}}],"id":"` + large[:500] + `"}`
	samples["many small events"] = sample{strings.Repeat(event(padded, 0, "a"), 10000), ""}
	for name, form := range textForms {
		samples["long text in "+name] = sample{inPieces(form, large[:maxAnswerBytes*9/10], 1<<18), ""}
		samples["too much text in "+name] = sample{inPieces(form, large, 1<<18), answerLimit}
		samples["brackets as text in "+name] = sample{inPieces(form, nested(3000), 100), ""}
	}
	for name, form := range callForms {
		var calls strings.Builder
		for call := range maxCalls {
			calls.WriteString(event(form, call, "[["))
		}
		samples["many calls in "+name] = sample{calls.String(), ""}
		samples["too many calls in "+name] = sample{calls.String() + event(form, maxCalls, "{}"), callLimit}
		samples["large arguments in "+name] = sample{inPieces(form, large, 1<<18), answerLimit}
		samples["deep arguments in "+name] = sample{inPieces(form, nested(maxNesting), 7), ""}
		samples["too deep arguments in "+name] = sample{inPieces(form, nested(maxNesting+1), 7), nestingLimit}
		samples["brackets in a string in "+name] = sample{inPieces(form, `{"a":"\"`+nested(300)+`"}`, 1), ""}
	}
	for name, s := range samples {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, reply(http.StatusOK, s.events))
			_, text, _ := r.post()
			if s.limit == "" {
				if r.Failure() != nil || !strings.HasSuffix(text, s.events) {
					t.Errorf("it was not passed on whole: %+v", r.Failure())
				}
				return
			}
			_, _, _ = r.post() // nothing more is asked in that turn
			r.wantFailure(ClassOversized, 1)
			if !strings.Contains(text, s.limit) || strings.Contains(text, s.events) {
				t.Errorf("the engine got all of it, or was not told of the limit of %s", s.limit)
			}
		})
	}
}

func TestAStreamThatAddsNothingToItsAnswerIsBoundedToo(t *testing.T) {
	var size gauge
	comment := []byte(":" + strings.Repeat(" ", 1<<20))
	for range maxStreamBytes >> 20 {
		if limit := size.passed(comment) + size.passed(nil); limit != "" {
			if limit != streamLimit+streamLimit {
				t.Errorf("got the limit %q", limit)
			}
			return
		}
	}
	t.Error("it was never refused")
}
