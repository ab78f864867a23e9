package daemoncli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/config/settings"
	"github.com/mosaic-agents/mosaic/internal/outside/privilege"
)

// probeHelper asks the privileged helper for its registry. It says nothing if there is no helper at all.
func probeHelper(ctx context.Context, s settings.Settings) (string, error) {
	if _, err := os.Stat(s.PrivilegeSocket); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	registry, err := privilege.Client{Socket: s.PrivilegeSocket}.List(ctx)
	if _, refused := errors.AsType[*privilege.Refusal](err); refused {
		const text = "the helper at %s refuses every call: %s"
		return "", fmt.Errorf(text, s.PrivilegeSocket, inert.Printable(err.Error()))
	} else if err != nil {
		return "", fmt.Errorf("%w; `systemctl start mosaic-priv.socket` starts it", err)
	}
	const text = "the helper at %s answers, with version %d of its registry; capabilities: %d"
	return fmt.Sprintf(text, s.PrivilegeSocket, registry.Version, len(registry.Capabilities)), nil
}
