package policy_test

import (
	"os/exec"
	"testing"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestAScriptOfSeveralLinesFailsWithAnyOfThem(t *testing.T) {
	for script, passes := range map[schemas.Text]bool{
		"false; true\n":                            true,
		"false\ntrue":                              false,
		"# é\n! true # a comment\n\ntrue":          false,
		"! echo a | grep -q a\ntrue":               false,
		"! grep -q a <<END\na\nEND\ntrue":          false,
		"! false\n! true\ntrue":                    false,
		"! false\n! false\ntrue":                   true,
		"! true || true\ntrue":                     true,
		"if ! true; then false; fi\ntrue":          true,
		"test \"$(echo '\n! a\nb')\" = '\n! a\nb'": true,
		"set +e\n! true\ntest $? = 1":              true,
	} {
		run := policy.Stopping(script)
		if err := exec.Command("bash", "-c", run).Run(); (err == nil) != passes {
			t.Errorf("%q, run as %q: got %v", script, run, err)
		}
	}
}
