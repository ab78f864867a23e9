package lookup

import (
	"context"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
)

// followMove points what knows a checkout by its path at its new place. If that fails, the next command tries again.
func (s *Scopes) followMove(ctx context.Context, saved local.Binding) {
	from, to, moved := saved.Move()
	if !moved || s.triedMove || s.conn.Delegation != "" || s.conn.Socket != "" {
		return
	}
	s.triedMove = true
	s.notes.Moved(saved.Project, from, to)
	project := schemas.InProject(saved.Project)
	triggers, err := client.All(ctx, s.conn.API().ReadTriggers, project, schemas.ReadWork{Open: true})
	for _, t := range triggers {
		if err == nil && string(t.Repository) == from {
			p := schemas.ChangeTrigger{Name: t.Name, Status: t.Status, MovedTo: schemas.HostPath(to)}
			_, err = s.conn.API().ChangeTrigger(ctx, client.In(project), p)
		}
	}
	forges, _ := s.conn.API().ReadForge(ctx, client.In(project), schemas.ReadForge{}) // one that is missed says so itself
	for _, f := range forges.Items {
		if err == nil && string(f.Checkout) == from {
			_, err = s.conn.API().ChangeForge(ctx, client.In(project), schemas.ChangeForge{MovedTo: schemas.HostPath(to)})
		}
	}
	if err == nil && s.bindings.Settle(saved) == nil {
		s.stderr.Line("mosaic: this checkout has moved from %s, and is still project %s.", from, saved.Project)
	}
}
