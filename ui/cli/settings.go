package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
)

// warnOfSettings ends a command that has used the daemon by saying why its settings file is not in force.
func (a *app) warnOfSettings() {
	if a.client == nil {
		return
	}
	ctx, cancel := context.WithTimeout(a.ctx, time.Second)
	defer cancel()
	if status, err := a.client.Status(ctx); err == nil && status.SettingsProblem != "" {
		a.err.styled(yellow, "mosaic: the last valid settings stay in force: %s", status.SettingsProblem)
	}
}

// probeEdits asks a daemon that is running which edits of the settings and the policy it has not taken up.
func (a *app) probeEdits(_ schemas.Status, err error) (string, error) {
	var overview schemas.Overview
	if err == nil {
		request := on(schemas.OpStatusRead, schemas.System())
		overview, err = client.Do[schemas.Overview](a.ctx, a.connection(), &request, schemas.ReadStatus{Policy: true})
	}
	if errors.Is(err, client.ErrNoDaemon) {
		return "no daemon is running, and the next will read the settings", nil
	} else if err != nil {
		return "", warning{fmt.Errorf("not known, since the daemon does not answer: %w", err)}
	}
	var waiting []string
	for _, need := range overview.Needs {
		if need.Kind == schemas.NeedConfig {
			waiting = append(waiting, fmt.Sprintf("%s; run `%s`", need.Text, need.Next))
		}
	}
	if len(waiting) > 0 {
		return "", warning{errors.New(strings.Join(waiting, "\n"))}
	}
	return "the settings and policy are in force as they are written", nil
}
