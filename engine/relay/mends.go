package relay

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/engine/relay/answer"
	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
)

// mends are the changes to the history that this provider has turned out to need. Each is learned from the first
// request that fails without it, and then made to every request.
type mends struct {
	// alternate means that the model's chat template wants the user and the assistant to take turns.
	alternate bool
	// sign means that Gemini refuses calls without its signature, such as those that another model made.
	sign bool
	// stale has the signatures of reasoning that Anthropic no longer takes, because what came before it has changed.
	stale []string
	// blind is what the model is told in place of each picture, once its provider has refused one.
	blind string
}

var (
	wantsAlternation = lazy.Regexp(`(?i)roles must alternate|unexpected role|successive user|should alternate`)
	wantsSignature   = lazy.Regexp(`(?i)missing a .?thought_signature`)
	staleThinking    = lazy.Regexp(`(?i)thinking.{0,200}(signature|prefix|modified|binding)|signature.{0,200}thinking`)
)

// learn reports whether a failure has shown a new mend for this request.
func (m *mends) learn(api string, body []byte, f *fault) bool {
	_, pictures := weightOf(body)
	switch {
	case f.Status == 0 || f.midStream:
	case pictures > 0 && m.blind == "" && f.Class != ClassQuota && refusesPictures().MatchString(f.Detail):
		m.blind = "[This picture is left out, since the model's provider refused it: " + f.Detail +
			" If your work needs it, say that this model cannot see it.]"
		return true
	case api == Completions && !m.alternate && wantsAlternation().MatchString(f.Detail):
		m.alternate = true
		return true
	case api == Completions && !m.sign && wantsSignature().MatchString(f.Detail):
		m.sign = true
		return true
	case api == Anthropic && staleThinking().MatchString(f.Detail):
		before := len(m.stale)
		for _, message := range decode[[]fields](decode[fields](body)["messages"]) {
			for _, block := range decode[[]fields](message["content"]) {
				if signature := signatureOf(block); signature != "" {
					m.stale = append(m.stale, signature)
				}
			}
		}
		return len(m.stale) > before
	}
	return false
}

// apply returns a body as the provider needs it.
func (m *mends) apply(body []byte) []byte {
	if m.blind != "" {
		body = withoutPictures(body, m.blind)
	}
	carries := bytes.Contains(body, []byte(`"`+answer.CarriedExtra+`"`)) ||
		bytes.Contains(body, []byte(`"`+answer.CarriedThinking+`"`))
	if !carries && !m.alternate && !m.sign && m.stale == nil {
		return body
	}
	whole := decode[fields](body)
	messages := decode[[]fields](whole["messages"])
	if messages == nil {
		return body
	}
	for _, message := range messages {
		restoreCarried(message)
		if m.sign {
			signCalls(message)
		}
	}
	if m.stale != nil {
		messages = withoutThinking(messages, m.stale)
	}
	if m.alternate {
		messages = alternating(messages)
	}
	whole["messages"] = encode(messages)
	return encode(whole)
}

// restoreCarried puts back what the engine was given to keep as reasoning details.
func restoreCarried(message fields) {
	var thinking []fields
	calls := decode[[]fields](message["tool_calls"])
	for _, detail := range decode[[]fields](message["reasoning_details"]) {
		switch detail.text("format") {
		case answer.CarriedThinking:
			thinking = append(thinking, textPart(detail["text"]))
		case answer.CarriedExtra:
			i := slices.IndexFunc(calls, func(call fields) bool { return call.text("id") == detail.text("id") })
			if extra := jsontext.Value(detail.text("data")); i >= 0 && calls[i] != nil && extra.IsValid() {
				calls[i]["extra_content"] = extra
				message["tool_calls"] = encode(calls)
			}
		default:
			continue
		}
		delete(message, "reasoning_details")
	}
	if thinking != nil {
		thought := fields{"type": encode("thinking"), "thinking": encode(thinking)}
		message["content"] = encode(append([]fields{thought}, partsOf(message)...))
	}
}

// unsigned is what Google says to send in place of a signature that a call never had.
const unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// signCalls signs a message's first call, which is the one that Gemini checks.
func signCalls(message fields) {
	calls := decode[[]fields](message["tool_calls"])
	if len(calls) > 0 && calls[0] != nil && calls[0]["extra_content"] == nil {
		calls[0]["extra_content"] = jsontext.Value(unsigned)
		message["tool_calls"] = encode(calls)
	}
}

func textPart(text jsontext.Value) fields { return fields{"type": encode("text"), "text": text} }

// partsOf gives a message's content as a list, also if it is a string.
func partsOf(message fields) []fields {
	if message.text("content") != "" {
		return []fields{textPart(message["content"])}
	}
	return decode[[]fields](message["content"])
}

func signatureOf(block fields) string {
	switch block.text("type") {
	case "thinking":
		return block.text("signature")
	case "redacted_thinking":
		return block.text("data")
	}
	return ""
}

func withoutThinking(messages []fields, stale []string) (kept []fields) {
	isStale := func(block fields) bool { return slices.Contains(stale, signatureOf(block)) }
	for _, message := range messages {
		blocks := decode[[]fields](message["content"])
		if slices.ContainsFunc(blocks, isStale) {
			blocks = slices.DeleteFunc(blocks, isStale)
			if len(blocks) == 0 {
				continue
			}
			message["content"] = encode(blocks)
		}
		kept = append(kept, message)
	}
	return kept
}

// alternating puts a word of the assistant's before each message of the user's that follows another, or a tool's result.
func alternating(messages []fields) (mended []fields) {
	before := ""
	for _, message := range messages {
		role := message.text("role")
		if role == "user" && (before == "user" || before == "tool") {
			mended = append(mended, fields{"role": encode("assistant"), "content": encode("Understood.")})
		}
		mended = append(mended, message)
		before = role
	}
	return mended
}
