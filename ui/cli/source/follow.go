package source

import (
	"context"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// Base is how a workspace stands to the checkout.
type Base struct {
	workspace schemas.Typed[schemas.Workspace]
	// head is the checkout's commit, and is set only for the checkout's own workspace.
	head string
	// followed means that the workspace has just been moved to head, and obstacle says why it was not.
	followed bool
	obstacle string
	// uncommitted counts the changes in the checkout, if they were looked for.
	uncommitted int
}

// BaseOf looks a workspace's commit up. Only the checkout's own workspace is compared with HEAD.
func (s Workspaces) BaseOf(ctx context.Context, scope schemas.Scope) Base {
	// It is only a note, so a workspace that cannot be read gets none.
	workspace, _ := lookup.At[schemas.Workspace](ctx, s.Conn.API(), scope, scope.WorkspaceID)
	b := Base{workspace: workspace}
	if scope.WorkspaceID != lookup.DefaultWorkspace || s.Scopes.ProjectFlag != "" {
		return b
	}
	if s.Scopes.IsOfCheckout(ctx, scope) {
		c, _ := s.Checkout.Find(ctx) // the scope came from it
		b.head = c.FoundAt
	}
	return b
}

func (b Base) commit() string {
	if source := b.workspace.Payload.Source; source != nil {
		return string(source.Commit)
	}
	return ""
}

func (b Base) isBehind() bool { return b.head != "" && b.commit() != "" && b.commit() != b.head }

// Follow moves a workspace that is behind to HEAD, unless that could lose anything. A failure leaves it where it
// was, which the note then says.
func (s Workspaces) Follow(ctx context.Context, b Base) Base {
	if !b.isBehind() || s.Conn.Delegation != "" || s.Conn.Socket != "" {
		return b
	}
	p := schemas.RebaseWorkspace{Follow: true}
	send := func() error {
		_, err := s.Conn.API().RebaseWorkspace(ctx, client.In(b.workspace.Scope, b.workspace.Ref()), p)
		return err
	}
	err := send() // with no commit it only asks, which spares an upload
	if err == nil {
		p.Onto, err = s.Seeder.SeedAt(ctx, "HEAD")
	}
	if err == nil {
		err = send()
	}
	b = s.BaseOf(ctx, b.workspace.Scope) // another command may have moved it meanwhile
	b.followed = err == nil
	if err != nil {
		b.obstacle = strings.TrimSuffix(err.Error(), ".")
	}
	return b
}

// WithUncommitted also looks for changes that no commit has, which takes a while in a large checkout.
func (s Workspaces) WithUncommitted(ctx context.Context, b Base) Base {
	if b.head != "" {
		c, _ := s.Checkout.Find(ctx)                 // it gave the head
		uncommitted, _ := c.Files().Uncommitted(ctx) // it is only for a note
		b.uncommitted = uncommitted.Count()
	}
	return b
}

// News is what a person should hear of, or "" if the workspace is as they would expect.
func (b Base) News() string {
	if !b.isBehind() && !b.followed && b.uncommitted == 0 {
		return ""
	}
	news := b.note()
	if b.uncommitted > 0 {
		news += ", without your " + output.Count(b.uncommitted, "uncommitted change")
	}
	if b.isBehind() {
		news += fmt.Sprintf(", and your HEAD has moved on to %.8s", b.head)
		if b.obstacle != "" {
			news += ". It did not follow, since " + b.obstacle
		}
		news += "; `mosaic workspace sync` catches up"
	}
	return news + "."
}

func (b Base) note() string {
	if b.followed {
		return fmt.Sprintf("workspace %s has followed your HEAD to commit %.8s", b.workspace.ID, b.commit())
	}
	return fmt.Sprintf("workspace %s is a copy of commit %.8s", b.workspace.ID, b.commit())
}

// Tell gives any news. On a terminal, it names the commit in any case.
func (b Base) Tell(stderr *output.Printer) {
	if news := b.News(); news != "" {
		stderr.Warn("mosaic: %s", news)
	} else if stderr.IsTerminal() && b.commit() != "" {
		stderr.Styled(output.Dim, "mosaic: %s.", b.note())
	}
}
