package patchfile

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestGitAppliesThePatchOfAnyTwoVersions(t *testing.T) {
	r := newRepository(t)
	random := rand.New(rand.NewPCG(3, 4))
	before := manyFiles(random)
	after := version(random, before)
	sideIn := func(files map[string]string, name string) Side {
		if content, exists := files[name]; exists {
			return SideOf([]byte(content), 0o100644)
		}
		return Side{}
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	var patch strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		part, _, _ := Of(name, sideIn(before, name), sideIn(after, name))
		patch.WriteString(part)
	}
	from, to := r.tree(before), r.tree(after)
	if got := r.apply(from, patch.String()); got != to {
		t.Errorf("the outcome differs:\n%s", r.diff(to, got))
	}
}

func TestManyScatteredEditsLeaveTheLinesBetweenThemAlone(t *testing.T) {
	var before, after []string
	for i := range 70_000 {
		before = append(before, fmt.Sprintln("line", i))
		after = append(after, before[i])
		if i%200 == 0 {
			after[i] = "edited\n"
		}
	}
	changes := Compare(before, after)
	for i, change := range changes {
		if want := (Replacement{200 * i, 200*i + 1, 200 * i, 200*i + 1}); change != want {
			t.Fatalf("change %d is %v, want %v", i, change, want)
		}
	}
	if len(changes) != 350 {
		t.Errorf("%d changes, want 350", len(changes))
	}
}
