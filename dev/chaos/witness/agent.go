package witness

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/dev/scripted"
)

var instruction = regexp.MustCompile(`Do part-(\d+)\.`)

// agent is the scripted model. Like a real one, it knows only what the conversation shows. So it repeats an effect
// that the conversation has lost, and never repeats a change to the files that it was told had succeeded.
func (w *Witness) agent(_ context.Context, request scripted.Request) scripted.Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.counts.Requests++
	if fault := w.modelFault; fault != nil {
		w.modelFault = nil
		return *fault
	}
	number := latestPart(request)
	if number < 0 {
		w.accuse(fmt.Errorf("a conversation has lost its task: %v", request.Messages))
		return scripted.Say("There is nothing to do.")
	}
	w.heard[number] = true
	for _, o := range w.parts[number].orders {
		if o.isDue(request) {
			return o.call
		}
	}
	return scripted.Say("Finish the job")
}

// latestPart returns -1 if the conversation has no instruction. The system prompt does not count, since it quotes
// other tasks as knowledge.
func latestPart(request scripted.Request) int {
	latest := -1
	for _, match := range instruction.FindAllStringSubmatch(fmt.Sprint(request.Messages), -1) {
		number, _ := strconv.Atoi(match[1]) // it is digits
		latest = max(latest, number)
	}
	return latest
}

func (o order) isDue(request scripted.Request) bool {
	if o.changes == nil {
		return !bytes.Contains(request.Body, []byte(o.key))
	}
	asked := false
	for _, message := range request.Messages {
		if asked && message.Role == "tool" && !message.IsError {
			return false
		}
		asked = strings.Contains(fmt.Sprint(message.Calls), o.key)
	}
	return true
}

// Heard reports whether an agent has been asked to do a part.
func (w *Witness) Heard(part Part) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.heard[part.number]
}

// FailModel has the next request answered with a fault, and returns the function that tells whether it has been.
func (w *Witness) FailModel(fault scripted.Reply) (struck func() bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.modelFault = &fault
	before := w.counts.Requests
	return func() bool { return w.Counts().Requests > before }
}
