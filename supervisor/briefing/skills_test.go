package briefing

import "testing"

func TestASkillsDescriptionIsWhatItLooksLike(t *testing.T) {
	for typed, want := range map[string]string{
		"Cuts prose # a comment":     "Cuts prose",
		"'Cuts prose'":               "Cuts prose",
		">-\n  Cuts\n  prose":        "Cuts prose",
		"Use when: a text is long":   "Use when: a text is long",
		"Use for issue #12, and #13": "Use for issue #12, and #13",
		"!important for releases":    "!important for releases",
	} {
		if got := description("---\nname: a\ndescription: " + typed + "\nversion: 1\n---\nBody.\n"); got != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}
