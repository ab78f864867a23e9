package yamlfile

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// savings gives a file as each kind of editor saves it.
func savings(t *testing.T, content string) []string {
	crlf := strings.ReplaceAll(content, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	return []string{content, "\uFEFF" + content, crlf, "\uFEFF" + crlf, wide, strings.TrimSuffix(content, "\n")}
}

func TestAValueThatYAMLWouldChangeIsRefusedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"- ! grep -q TODO README\n":               "line 1: YAML takes the ! for a tag",
		"# é\nü: [ñ, ! test -e hunter2]\n":        "line 2: YAML takes the ! for a tag",
		"a:\n  - b\n  - !grep -q hunter2\n":       "line 3: YAML takes the ! for a tag",
		"a: ! |\n  grep x\n":                      "line 1: YAML takes the ! for a tag",
		"a: ! 'grep x'\n":                         "line 1: YAML takes the ! for a tag",
		"a: ! [ -e x ]\n":                         "line 1: YAML takes the ! for a tag",
		"a:\n  b:\u00a0hunter2\n":                 "line 2: there is a no-break space",
		"a:\n  -\u00a0hunter2\n":                  "line 2: there is a no-break space",
		"a: !hunter2\n":                           "line 1: YAML takes the ! for a tag",
		"a: !!binary aGk=\n":                      "line 1: YAML takes the ! for a tag",
		"a: &x ! grep x\nb: *x\n":                 "line 1: YAML takes the ! for a tag",
		"a: 1\nb: &hunter2 make\n":                "line 2: YAML takes the & ",
		"a: &x one\nb: &x two\nc: *x\n":           "line 1: YAML takes the & ",
		"checks:\n  - grep #hunter2 README\n":     "line 2: YAML takes the # ",
		"env:\n  A: abc #hunter2\n":               "line 2: YAML takes the # ",
		"- grep -q #hunter2 README\n":             "line 1: YAML takes the # ",
		"a: 1\nb: grep -q 'a # b' f\n":            "line 2: YAML takes the # ",
		"- test \"$(grep -c \" # \" f)\" = 0\n":   "line 1: YAML takes the # ",
		"- echo \"it's # here\"\n":                "line 1: YAML takes the # ",
		"- echo ${x/ # /y}\n":                     "line 1: YAML takes the # ",
		"- echo a\\ # b\n":                        "line 1: YAML takes the # ",
		"description: Fixes issue #12\n":          "line 1: YAML takes the # ",
		"a: [cut -f1,2 f]\n":                      "line 1: YAML ends the value at the comma",
		"a: \"grep '\\bTODO' f\"\n":               "line 1: between double quotes",
		"a: npm ci\n  npm test\n":                 "line 1: YAML joins the lines",
		"a:\n  - make\n    - make test\n":         "line 2: YAML joins the lines",
		"a: 'npm ci\n  npm test'\n":               "line 1: YAML joins the lines",
		"a: >\n  # the tests\n  make test\n":      "line 1: after >",
		"a: >-\n  make # first\n  && make test\n": "line 1: after >",
		"a:\n  - &>/dev/null make\n":              "on line 2, put a value that starts with",
		"a:\n  - > out make\n":                    "on line 2, put a value that starts with",
		"a:\n  - [ -e x ] && make\n":              "on line 2, put the whole value in single quotes",
		"a:\n  - \"$CC\" x.c\n":                   "on line 2, put the whole value in single quotes",
	} {
		for _, saved := range savings(t, content) {
			_, fault := Parse([]byte(saved))
			if fault == nil || !strings.Contains(fault.Error(), want) || strings.Contains(fault.Error(), "hunter2") {
				t.Errorf("%q: got %v, want %q", saved, fault, want)
			}
		}
	}
}

func TestAValueThatMeansWhatItLooksLikeIsTaken(t *testing.T) {
	for content, want := range map[string]string{
		"a: '! grep -q #TODO README' #tight\n":              "! grep -q #TODO README",
		"a: \"! grep \\\\b \\\"x\\\"\"\n":                   `! grep \b "x"`,
		"a: |-\n  ! grep x # y\n  &b *c\n":                  "! grep x # y\n&b *c",
		"a: make test # the user's (quick) \"tests\"\n":     "make test",
		"a: grep 'x' \"$(ls)\" # 'y' and (z)\n":             `grep 'x' "$(ls)"`,
		"a: make test ## a heading\n":                       "make test",
		"a: 4 #four\n":                                      "4",
		"a: test ! -e x && ls *.go a#b $# &\n":              "test ! -e x && ls *.go a#b $# &",
		"a: !!str 010\n":                                    "010",
		"a: &x make test # shared\nb: *x\n":                 "make test",
		"a: >- # joined\n  go test\n  ./... # all\n":        "go test ./... # all",
		"a: \"go test \\\n  ./...\"\n":                      "go test ./...",
		"a:\n  make test\n":                                 "make test",
		"{a: npm ci, b: [x,y, make test,], c: }\n":          "npm ci",
		"description: Runs the\n  user's tests\nb: #none\n": "Runs the user's tests",
	} {
		for _, saved := range savings(t, content) {
			root, fault := Parse([]byte(saved))
			if fault != nil {
				t.Errorf("%q: %v", saved, fault)
			} else if got := root.Content[1].Value; got != want {
				t.Errorf("%q: got %q, want %q", saved, got, want)
			}
		}
	}
}
