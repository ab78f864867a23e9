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

func TestSpacesAroundASkillsFrontMatterMakeNoDifference(t *testing.T) {
	for _, text := range []string{
		"---  \ndescription: Cuts prose  \n---  \nBody.\n",
		"\n---\t\ndescription: Cuts prose\n---",
		"---\nname: a\n---  \nCuts prose\n",
	} {
		if got := description(text); got != "Cuts prose" {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
