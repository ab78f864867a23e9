//go:build outside

package conformance

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/mosaic-agents/mosaic/engine/install"
	"github.com/mosaic-agents/mosaic/sandbox/sandboxtest"
)

var update = flag.Bool("update", false, "rewrite the built-in reports")

func TestPinnedVersionsPassOutsideAsTheirReportsSay(t *testing.T) {
	for version := range install.Pinned() {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			got := Run(t.Context(), sandboxtest.Host(t), installed(t, version), func(c Check) {
				if !c.Passed {
					t.Errorf("%s: %s", c.Name, c.Detail)
				}
			})
			path := "reports/" + version + ".json"
			if *update && got.Passed() {
				data, err := json.MarshalIndent(got, "", "  ")
				if err := errors.Join(err, os.WriteFile(path, append(data, '\n'), 0o644)); err != nil {
					t.Fatal(err)
				}
			} else if want, _ := read(reports, path); got.Build != want.Build || !slices.Equal(got.Checks, want.Checks) {
				t.Errorf("%s is stale: once the suite passes, run this test with -update", path)
			}
		})
	}
}
