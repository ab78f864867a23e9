package machine

import (
	"context"
	"fmt"

	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
)

// probeHelper is content with no privileged helper, unless a role counts on one.
func (o *doctorOptions) probeHelper(ctx context.Context) (string, error) {
	said, err := local.Mosaicd(ctx, "probe-helper")
	if err != nil || said != "" {
		return said, err
	}
	for _, id := range o.policy.IDs(schemas.Roles) {
		var role schemas.Role
		if o.policy.Read(schemas.Roles, id, &role) && len(role.Capabilities) > 0 {
			const text = "the role %s names capabilities, and no privileged helper is there to make them; " +
				"`systemctl start mosaic-priv.socket` starts it, and the setting privilege.socket says where it listens"
			return "", fmt.Errorf(text, id)
		}
	}
	return "there is no privileged helper, and no role needs one", nil
}
