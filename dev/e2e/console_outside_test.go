//go:build outside

package e2e

import "testing"

func TestOutsideTheTemporalCLIConnectsWithWhatMosaicPrints(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	r.ok("exec -- true")
	r.eventually("the command's workflow is listed", func() bool {
		return r.sh(`eval "$(mosaic temporal)"; temporal workflow list --query "WorkflowType='Command'"`) != ""
	})
}
