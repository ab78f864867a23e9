package terminal

// place is a row of an item. It stays valid when other items change or are
// painted anew, which a count of rows from either end would not.
type place struct{ item, row int }

func (p place) before(q place) bool { return p.item < q.item || p.item == q.item && p.row < q.row }

// move returns the place some rows on from p, or back if by is negative, and stops at either end.
func (t *transcript) move(p place, by int, l look) place {
	p.row += by
	for p.row < 0 && p.item > 0 {
		p.item--
		p.row += len(t.items[p.item].rows(l))
	}
	for p.item < len(t.items) && p.row >= len(t.items[p.item].rows(l)) {
		p.row -= len(t.items[p.item].rows(l))
		p.item++
	}
	return place{p.item, max(p.row, 0)}
}

// settle makes top the first row in view, and follows the end again if the view has reached it.
func (t *transcript) settle(height int, l look) {
	last := t.move(place{item: len(t.items)}, -height, l)
	if t.scrolled && t.top.item < len(t.items) {
		t.top.row = min(t.top.row, len(t.items[t.top.item].rows(l))-1)
	}
	if !t.scrolled || !t.top.before(last) {
		t.scrolled, t.top = false, last
	}
}

func (t *transcript) scroll(by int, l look) { t.scrolled, t.top = true, t.move(t.top, by, l) }

// nearStart reports whether the reader is within a screen of the first loaded row.
func (t *transcript) nearStart(height int, l look) bool {
	if !t.scrolled {
		height = 0
	}
	return t.move(t.top, -height, l) == place{}
}

// window returns exactly height rows.
func (t *transcript) window(height int, l look) []string {
	window := make([]string, height)
	for p, filled := t.top, 0; filled < height && p.item < len(t.items); p = (place{item: p.item + 1}) {
		filled += copy(window[filled:], t.items[p.item].rows(l)[p.row:])
	}
	return window
}
