package tools

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/filelock"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
)

// definition names a file of the folder.
type definition struct {
	Registry schemas.Registry
	ID       schemas.ID
}

func (d definition) String() string { return string(d.Registry) + "/" + string(d.ID) }

// edit changes several files of the folder, which are then published together or all put back.
type edit struct {
	folder
	ctx context.Context
	// before has the content that each changed file had, or nil if it is new.
	before map[definition][]byte
	// unpublished is a file that was deleted, and of which the daemon knows nothing.
	unpublished definition
}

// change takes turns with init, which writes the same files.
func (f folder) change(ctx context.Context, change func(*edit) error) error {
	lock, err := filelock.Wait(ctx, filepath.Join(f.home.Config, "init.lock"), func() {
		f.stderr.Line("Waiting for another `mosaic init` or `mosaic mcp` to finish.")
	})
	if err != nil {
		return err
	}
	defer lock.Close()
	e := &edit{folder: f, ctx: ctx, before: map[definition][]byte{}}
	if err = change(e); err == nil {
		err = e.publish()
	}
	if err != nil {
		e.undo()
	}
	return err
}

// open takes note of a file that is about to change.
func (e *edit) open(registry schemas.Registry, id schemas.ID) error {
	name := definition{Registry: registry, ID: id}
	if _, isOpen := e.before[name]; isOpen {
		return nil
	}
	content, err := os.ReadFile(e.policy.File(registry, id))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	e.before[name] = content
	if content == nil || registry == schemas.ToolServers {
		return nil
	}
	trial := schemas.ApplyConfig{DryRun: true, Only: []string{name.String()}}
	pending, _ := e.api.ApplyConfig(e.ctx, client.In(schemas.System()), trial) // publishing reports any fault
	if len(pending.Changes) > 0 {
		e.stderr.Warn("Your edits of %s were not published yet, and go along.", e.policy.File(registry, id))
	}
	return nil
}

func (e *edit) setList(registry schemas.Registry, id schemas.ID, key string, items []string) error {
	old := e.list(registry, id, key)
	if len(old) == len(items) && len(union(old, items)) == len(old) {
		return nil
	}
	if err := e.open(registry, id); err != nil {
		return err
	}
	return e.policy.SetList(registry, id, key, items)
}

// grant has a role name exactly these of a server's tools.
func (e *edit) grant(role, server schemas.ID, tools []schemas.Label) error {
	prefix := string(server) + "/"
	names := slices.DeleteFunc(e.list(schemas.Roles, role, "tools"), func(name string) bool {
		return strings.HasPrefix(name, prefix)
	})
	for _, tool := range union(tools) {
		names = append(names, prefix+string(tool))
	}
	return e.setList(schemas.Roles, role, "tools", names)
}

const aboutServer = "An MCP server. `mosaic mcp add` pins its tools, and keeps its secrets elsewhere.\n" +
	"An edit takes effect at `mosaic config apply`."

// writeServer sets the keys that differ, so that the others keep their comments.
func (e *edit) writeServer(id schemas.ID, server schemas.ToolServer) error {
	if err := e.open(schemas.ToolServers, id); err != nil {
		return err
	}
	old, _ := read[schemas.ToolServer](e.ctx, e.folder, schemas.ToolServers, id) // a faulty one is written anew
	had, has := fieldsOf(old), fieldsOf(server)
	var pairs []any
	for _, key := range strings.Fields("command url env mounts endpoints workspace timeout repeatable tools") {
		switch value, isSet := has[key]; {
		case !isSet:
			pairs = append(pairs, key, nil)
		case value != had[key]:
			pairs = append(pairs, key, nodeOf(value, key == "command"))
		}
	}
	return e.policy.Set(schemas.ToolServers, id, aboutServer, pairs...)
}

func (e *edit) publish() error {
	var names []string
	for name := range e.before {
		if name != e.unpublished {
			names = append(names, name.String())
		}
	}
	if names == nil {
		return nil // to name none would publish all
	}
	// An interrupt must not leave it open whether the files are to be put back.
	ctx := context.WithoutCancel(e.ctx)
	_, err := e.api.ApplyConfig(ctx, client.In(schemas.System()), schemas.ApplyConfig{Only: names})
	return err
}

func (e *edit) undo() {
	for name, content := range e.before {
		path := e.policy.File(name.Registry, name.ID)
		var err error
		if content == nil {
			err = os.Remove(path)
			_ = os.Remove(filepath.Dir(path)) // only if it is empty
		} else {
			err = local.WritePrivate(path, content)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			e.stderr.Warn("%s could not be put back as it was: %s", path, err)
		}
	}
}
