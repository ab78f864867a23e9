package policyfiles

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Server reads and checks one MCP server's file, published or not.
func (l Loader) Server(id schemas.ID) (schemas.ToolServer, error) {
	name := Name{schemas.ToolServers, id}
	set, err := l.Load([]string{name.String()})
	if err != nil {
		return schemas.ToolServer{}, err
	}
	if _, ok := set[name]; !ok {
		return schemas.ToolServer{}, fmt.Errorf("there is no %s.yaml in %s; `mosaic mcp add` writes one", name, l.Dir)
	}
	return contentOf[schemas.ToolServer](set, name.Registry, id), nil
}

func checkServer(l Loader, _ schemas.ID, server schemas.ToolServer) error {
	switch hasCommand := len(server.Command) > 0; {
	case hasCommand && server.URL != "":
		return faultAt("/url", "a server has a command or a url, not both; remove one")
	case hasCommand:
		return cmp.Or(l.checkLocalServer(server), checkPins(server))
	case server.URL != "":
		return cmp.Or(checkRemoteServer(server), checkPins(server))
	}
	return errors.New("a server needs a command or a url; give one")
}

func (l Loader) checkLocalServer(server schemas.ToolServer) error {
	if server.Command[0] == "" {
		return faultAt("/command/0", "is empty; name the program")
	}
	for i, word := range server.Command {
		if strings.ContainsRune(word, 0) {
			return faultAt(fmt.Sprintf("/command/%d", i), "has a NUL, which no argument can; remove it")
		}
	}
	err := checkEnv(server.Env)
	for i, mount := range server.Mounts {
		err = cmp.Or(err, l.checkMount(fmt.Sprintf("/mounts/%d", i), mount))
	}
	return err
}

func checkRemoteServer(server schemas.ToolServer) error {
	const onlyLocal = "is for a server with a command, and this one has a url; remove it"
	switch _, err := url.Parse(server.URL); {
	case err != nil:
		return faultAt("/url", "is not a URL: %s", errors.Unwrap(err))
	case len(server.Env) > 0:
		return faultAt("/env", onlyLocal)
	case len(server.Mounts) > 0:
		return faultAt("/mounts", onlyLocal)
	case len(server.Endpoints) > 0:
		return faultAt("/endpoints", onlyLocal)
	case server.Workspace != "":
		return faultAt("/workspace", onlyLocal)
	}
	return nil
}

func checkPins(server schemas.ToolServer) error {
	var names []schemas.Label
	for i, tool := range server.Tools {
		if slices.Contains(names, tool.Name) {
			return faultAt(fmt.Sprintf("/tools/%d/name", i), "is pinned twice; remove one")
		}
		names = append(names, tool.Name)
		var schema map[string]any
		if json.Unmarshal([]byte(tool.Parameters), &schema) != nil || schema == nil {
			return faultAt(fmt.Sprintf("/tools/%d/parameters", i), "is not a JSON object; run `mosaic mcp add` again")
		}
	}
	for i, name := range server.Repeatable {
		// A server that is yet to be asked has no pins.
		if len(names) > 0 && !slices.Contains(names, name) {
			return faultAt(fmt.Sprintf("/repeatable/%d", i), "%q is not among the pinned tools; remove it", name)
		}
	}
	return nil
}

// namesUnknownTool faults a role that names a tool which is pinned nowhere.
func (s Set) namesUnknownTool(role Name) error {
	if role.Registry != schemas.Roles {
		return nil
	}
	for i, name := range contentOf[schemas.Role](s, role.Registry, role.ID).Tools {
		pointer := fmt.Sprintf("/tools/%d", i)
		id, tool, _ := strings.Cut(string(name), "/")
		if id == "" || tool == "" {
			return faultAt(pointer, "must be SERVER/TOOL or SERVER/*")
		}
		if _, ok := s[Name{schemas.ToolServers, schemas.ID(id)}]; !ok {
			return faultAt(pointer, "there is no %s/%s.yaml", schemas.ToolServers, id)
		}
		server := contentOf[schemas.ToolServer](s, schemas.ToolServers, schemas.ID(id))
		isNamed := func(pinned schemas.ServedTool) bool { return string(pinned.Name) == tool }
		if tool != "*" && !slices.ContainsFunc(server.Tools, isNamed) {
			return faultAt(pointer, "%s/%s.yaml pins no tool %q; `mosaic mcp list` names those it does",
				schemas.ToolServers, id, tool)
		}
	}
	return nil
}
