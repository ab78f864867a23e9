package witness

import (
	"fmt"
	"maps"
	"strings"

	"github.com/mosaic-agents/mosaic/dev/scripted"
)

// Part is what an agent is to do in one round of a task.
type Part struct {
	number int
	orders []order
}

// order is one tool call, which has its key in its arguments. One that changes files can be made again with no harm.
// Any other has an effect.
type order struct {
	key     string
	call    scripted.Reply
	changes Changes
}

// NewPart makes up work in the folder of a job. Only odd jobs delete and move files, since that holds a warm layer's
// outputs back.
func (w *Witness) NewPart(job int) Part {
	bashKey, bash := w.newEffect()
	backgroundKey, background := w.newEffect()
	toolKey, _ := w.newEffect() // it needs no script

	w.mu.Lock()
	defer w.mu.Unlock()
	number := len(w.parts)
	part := Part{number: number, orders: []order{
		writing(job, number),
		{key: backgroundKey, call: scripted.Use("bash", map[string]any{
			"command":    background + "; sleep 600",
			"background": true,
		})},
		w.editing(job, number),
		{key: bashKey, call: scripted.Bash(w.alone() + bash + "; sleep 0.1")},
		{key: toolKey, call: scripted.Use("mcp__witness__effect", toolInput{toolKey})},
	}}
	if job%2 == 1 {
		part.orders = append(part.orders, w.moving(job, number))
	}
	w.parts = append(w.parts, part)
	return part
}

func writing(job, part int) order {
	key := fmt.Sprintf("note-%d-", part)
	path := pathOf(job, key)
	content := strings.Repeat("written\n", 500)
	return order{key, scripted.Use("write", map[string]any{"path": path, "content": content}), Changes{path: content}}
}

func (w *Witness) editing(job, part int) order {
	key := fmt.Sprintf("edit-%d-", part)
	path := pathOf(job, "edited")
	script := fmt.Sprintf("%s%s; echo %s > %s; sleep 0.1; %s", w.alone(), needsSetUp, key, path, commit)
	return order{key, scripted.Bash(script), Changes{path: key + "\n"}}
}

func (w *Witness) moving(job, part int) order {
	key := fmt.Sprintf("move-%d-", part)
	script := fmt.Sprintf("%secho %s; cd src/%d; rm -f deleted; [ ! -e moved ] || mv moved arrived", w.alone(), key, job)
	return order{key, scripted.Bash(script), Changes{
		pathOf(job, "deleted"): "",
		pathOf(job, "moved"):   "",
		pathOf(job, "arrived"): original(job, "moved"),
	}}
}

// Instruction is the sentence that has an agent do it.
func (p Part) Instruction() string { return fmt.Sprintf("Do part-%d.", p.number) }

// Changes is all that it does to the files.
func (p Part) Changes() Changes {
	all := Changes{}
	for _, o := range p.orders {
		maps.Copy(all, o.changes)
	}
	return all
}

// Opening returns the key of its first call, and what that does to the files.
func (p Part) Opening() (key string, changes Changes) {
	return p.orders[0].key, maps.Clone(p.orders[0].changes)
}
