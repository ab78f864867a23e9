package console

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/schemas"
)

// The sizes of a graph, in pixels.
const (
	boxWidth, boxHeight = 216, 84
	laneHeight          = 4
	columnGap, rowGap   = 56, 18
	graphMargin         = 4
)

// graph puts each task in a column to the right of all that it starts from.
type graph struct {
	Width, Height int
	Boxes         []*box
	// Edges are SVG paths.
	Edges []string
}

// box is a task or, with none, the lane that an edge takes through a column, so that it passes behind no task.
type box struct {
	Task         *schemas.TaskView
	X, Y, height int
	column       int
	from         []*box
}

func (b *box) middle() int { return b.Y + b.height/2 }

func graphOf(tasks []schemas.TaskView) (g graph) {
	for column, boxes := range columnsOf(tasks) {
		slices.SortStableFunc(boxes, func(a, b *box) int { return cmp.Compare(a.pull(), b.pull()) })
		y := graphMargin
		for _, b := range boxes {
			b.X = graphMargin + column*(boxWidth+columnGap)
			b.Y = max(y, b.pull()-b.height/2)
			y = b.Y + b.height + rowGap
			g.Width = b.X + boxWidth + graphMargin
			g.Height = max(g.Height, b.Y+b.height+graphMargin)
			if b.Task != nil {
				g.Boxes = append(g.Boxes, b)
			}
			for _, source := range b.from {
				if b.Task != nil {
					g.Edges = append(g.Edges, pathTo(source, b))
				}
			}
		}
	}
	return g
}

// pull is the height at which a box's incoming edges would be shortest.
func (b *box) pull() (sum int) {
	for _, source := range b.from {
		sum += source.middle()
	}
	return sum / max(len(b.from), 1)
}

// pathTo draws an edge from the task at its start, through any lanes, to b.
func pathTo(source, b *box) string {
	start := fmt.Sprintf("M%d %d", source.X+boxWidth, source.middle())
	if source.Task == nil {
		start = fmt.Sprintf("%s h%d", pathTo(source.from[0], source), boxWidth)
	}
	bend := b.X - columnGap/2
	curve := fmt.Sprintf("C%d %d %d %d %d %d", bend, source.middle(), bend-8, b.middle(), b.X-8, b.middle())
	return fmt.Sprintf("%s %s H%d", start, curve, b.X)
}

// columnsOf leaves out prerequisites that are not among the tasks. The broker admits no cycle.
func columnsOf(tasks []schemas.TaskView) (columns [][]*box) {
	boxes := map[schemas.ID]*box{}
	add := func(b *box) *box {
		for len(columns) <= b.column {
			columns = append(columns, nil)
		}
		columns[b.column] = append(columns[b.column], b)
		return b
	}
	var boxOf func(task *schemas.TaskView) *box
	boxOf = func(task *schemas.TaskView) *box {
		if b := boxes[task.ID]; b != nil {
			return b
		}
		b := &box{Task: task, height: boxHeight}
		boxes[task.ID] = b
		for i := range tasks {
			if slices.Contains(task.After, tasks[i].ID) {
				source := boxOf(&tasks[i])
				b.from = append(b.from, source)
				b.column = max(b.column, source.column+1)
			}
		}
		for i := range b.from {
			for b.from[i].column < b.column-1 {
				b.from[i] = add(&box{height: laneHeight, column: b.from[i].column + 1, from: []*box{b.from[i]}})
			}
		}
		return add(b)
	}
	for i := range tasks {
		boxOf(&tasks[i])
	}
	return columns
}
