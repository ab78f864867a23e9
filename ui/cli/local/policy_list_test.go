package local

import "testing"

func TestSettingAListLeavesTheRestOfAFileAsItIs(t *testing.T) {
	const rest = "\n#+ checks:\n#+   - make\n\nb:   'x'   # spaced\n"
	const kept = "mcp:\n  # why\n  - x # kept\n"
	for _, c := range []struct {
		before, after string
		items         []string
	}{
		{"a: 1" + rest, "a: 1" + rest + "mcp:\n  - x\n  - \"1\"\n", []string{"x", "1"}},
		{"a: 1", "a: 1\nmcp:\n  - x/*\n", []string{"x/*"}},
		{"mcp: [x] # mine" + rest, "mcp: [x, z] # mine" + rest, []string{"x", "z"}},
		{"mcp: [\n  x,\n]" + rest, "mcp: [z]" + rest, []string{"z"}},
		{kept + "  - gone" + rest, kept + "  - z" + rest, []string{"z", "x"}},
		{"# top\nmcp:\n- x" + rest, "# top" + rest, nil},
		{"mcp: # mine\n- x" + rest, "mcp: [] # mine" + rest, nil},
		{"a: &l [x]\nmcp: *l\n", "a: &l [x]\nmcp:\n  - x\n  - z\n", []string{"x", "z"}},
		{"{a: 1}\n", "{a: 1, mcp: [x]}\n", []string{"x"}},
		{"a: 1\n...\n", "a: 1\nmcp:\n  - x\n", []string{"x"}},
	} {
		if got, err := withList(c.before, "mcp", c.items); err != nil || got != c.after {
			t.Errorf("%q with %v:\n got %q, %v\nwant %q", c.before, c.items, got, err, c.after)
		}
	}
}
