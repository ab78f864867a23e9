package surface

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mosaic-agents/mosaic/internal/settings"
)

const fixtures = "../../fixtures/surface/"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// complaints collects what would have failed a test.
type complaints struct {
	testing.TB
	said string
}

func (c *complaints) Errorf(format string, args ...any) { c.said += fmt.Sprintf(format, args...) }

func TestUpdatingRecordsAnAdditionAndNeverExcusesARemoval(t *testing.T) {
	defer func(before bool) { *Update = before }(*Update)
	file := filepath.Join(t.TempDir(), "surface.txt")
	for _, step := range []struct {
		update                 bool
		facts, complaint, kept string
	}{
		{true, "b a", "", "a b"}, {false, "a b", "", "a b"}, {false, "a b c", "make generate", "a b"},
		{false, "a", "changed: b", "a b"}, {true, "a c", "changed: b", "a b c"},
	} {
		*Update = step.update
		c := &complaints{TB: t}
		Keep(c, file, strings.Fields(step.facts))
		kept := strings.Join(strings.Fields(string(must(os.ReadFile(file)))), " ")
		if kept != step.kept || !strings.Contains(c.said, step.complaint) || step.complaint == "" && c.said != "" {
			t.Errorf("%+v: kept %q, and said %q", step, kept, c.said)
		}
	}
}

// declared finds in a source file the names that no exported value lists.
func declared(t *testing.T, prefix, file, pattern string) (facts []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(must(os.ReadFile("../../"+file)), -1) {
		facts = append(facts, prefix+string(match[1]))
	}
	if facts == nil {
		t.Errorf("nothing in %s matches %s", file, pattern)
	}
	return facts
}

func TestTheSurfaceOfRoutesIsKept(t *testing.T) {
	Keep(t, fixtures+"routes.txt", declared(t, "", "broker/http.go", `\.Handle\("(.*?)"`))
}

func TestTheSurfaceOfTheDaemonAndTheHelperIsKept(t *testing.T) {
	facts := declared(t, "mosaic-priv --", "cmd/mosaic-priv/main.go", `flag\.\w+\((?:&[\w.]+, )?"([a-z-]+)"`)
	facts = append(facts, declared(t, "mosaicd ", "cmd/mosaicd/main.go", `Use: "(check|rebuild)"`)...) // the rest are for mosaic to call
	flags := pflag.NewFlagSet("", pflag.PanicOnError)
	settings.Flags(flags)
	flags.VisitAll(func(f *pflag.Flag) { facts = append(facts, "mosaicd --"+f.Name) })
	Keep(t, fixtures+"daemon.txt", facts)
}
