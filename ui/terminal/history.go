package terminal

import (
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// history holds earlier input, oldest first and each text once.
type history struct {
	texts []string
	// back counts the steps from the unsent text, which is kept while the box shows another.
	back   int
	unsent string
}

func (h *history) add(text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	i := slices.Index(h.texts, text)
	if i >= 0 && h.back > 0 {
		return
	}
	if i >= 0 {
		h.texts = slices.Delete(h.texts, i, i+1)
	}
	h.texts = append(h.texts, text)
	if h.back > 0 {
		h.back++
	}
}

func (h *history) addEarlier(page []schemas.Event) {
	for _, e := range slices.Backward(page) {
		if e.Kind == schemas.EventPrompt && !slices.Contains(h.texts, e.Text) {
			h.texts = slices.Insert(h.texts, 0, e.Text)
		}
	}
}

// recall puts an older text (-1) or a newer one (1) in the box.
func (h *history) recall(by int, box *editor) {
	back := h.back - by
	if back < 0 || back > len(h.texts) {
		return
	}
	if h.back == 0 {
		h.unsent = box.text
	}
	h.back = back
	if back == 0 {
		box.set(h.unsent)
	} else {
		box.set(h.texts[len(h.texts)-back])
	}
}

// take empties the box, and keeps its text within reach.
func (h *history) take(box *editor) string {
	text := box.text
	h.back = 0
	h.add(text)
	box.set("")
	return text
}
