package install

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// Probe checks that the installed Pi starts, and is the version that it should be. It uses no network.
func (i Installation) Probe(ctx context.Context) error {
	start := append(i.Command(), "--version")
	cmd := exec.CommandContext(ctx, start[0], start[1:]...)
	cmd.Env = []string{"HOME=/nonexistent", "PI_OFFLINE=1"}
	version, err := cmd.CombinedOutput()
	if err != nil || strings.TrimSpace(string(version)) != i.Version {
		return fmt.Errorf("the engine does not start (%.200s); remove %s and run `mosaic setup`", version, i.Dir)
	}
	return nil
}
