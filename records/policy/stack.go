package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Layer is one authority's say.
type Layer struct {
	Name, Source string
	// Limits narrow what the other layers allow. A nil list leaves its dimension alone.
	Limits schemas.Restrictions
	// Tools, unless it is nil, names all the tools of MCP servers that the layer allows.
	Tools []schemas.Label
	// Broken is set when the layer is missing, revoked or out of date. It then refuses everything.
	Broken error
}

// Stack is every layer that bears on an action. What it allows is what all of them allow, and an
// empty stack allows nothing.
type Stack []Layer

// Action is an operation with its targets.
type Action struct {
	Operation schemas.Operation
	// Path, if set, needs the access that it gives.
	Path       *schemas.PathGrant
	Endpoints  []schemas.Endpoint
	Capability schemas.ID
	// Tool is one of an MCP server, as SERVER/TOOL.
	Tool schemas.Label
}

// OnPath is an operation on one path. The empty path is the workspace root.
func OnPath(operation schemas.Operation, path schemas.Path, access schemas.Access) Action {
	grant := schemas.PathGrant{Access: access}
	if path != "" {
		grant.Path = &path
	}
	return Action{Operation: operation, Path: &grant}
}

func granting(name, source string, grant schemas.Grant) Layer {
	return Layer{Name: name, Source: source, Tools: []schemas.Label{}, Limits: schemas.Restrictions{
		Operations:   append([]schemas.Operation{}, grant.Operations...),
		Paths:        append([]schemas.PathGrant{}, grant.Paths...),
		Endpoints:    append([]schemas.EndpointCeiling{}, grant.Endpoints...),
		Capabilities: append([]schemas.ID{}, grant.Capabilities...),
	}}
}

func ofRole(name, source string, role schemas.Role) Layer {
	layer := granting(name, source, role.Grant)
	layer.Tools = append(layer.Tools, role.Tools...)
	return layer
}

// anyTool is for a layer that leaves the choice of tools to the others.
const anyTool = "*"

// allowsTool has a layer that names no tools, but narrows the operations, go by those.
func (l Layer) allowsTool(tool schemas.Label) bool {
	if l.Tools == nil {
		return l.Limits.Operations == nil || slices.Contains(l.Limits.Operations, schemas.OpToolCall)
	}
	server, _, _ := strings.Cut(string(tool), "/") // a server's name has no slash
	return slices.ContainsFunc(l.Tools, func(named schemas.Label) bool {
		return named == tool || named == schemas.Label(server+"/*") || named == anyTool
	})
}

func narrowing(name, source string, limits *schemas.Restrictions) Layer {
	return Layer{Name: name, Source: source, Limits: *cmp.Or(limits, &schemas.Restrictions{})}
}

// objection says what the layer holds against an action, or "".
func (l Layer) objection(a Action) string {
	listed := l.Limits.Operations == nil || slices.Contains(l.Limits.Operations, a.Operation)
	if !listed && !a.Operation.ComesWithLaunch() {
		return fmt.Sprintf("does not allow %s", a.Operation)
	}
	if a.Path != nil && l.Limits.Paths != nil && !Covers(l.Limits.Paths, *a.Path) {
		return fmt.Sprintf("gives no %s access to %s", a.Path.Access, cmp.Or(a.Path.Root(), "the whole workspace"))
	}
	if a.Capability != "" && l.Limits.Capabilities != nil && !slices.Contains(l.Limits.Capabilities, a.Capability) {
		return fmt.Sprintf("does not name the capability %s", a.Capability)
	}
	if a.Tool != "" && !l.allowsTool(a.Tool) {
		return fmt.Sprintf("does not name the tool %s", a.Tool)
	}
	for _, endpoint := range a.Endpoints {
		if l.Limits.Endpoints != nil && !Reaches(l.Limits.Endpoints, schemas.EndpointCeiling(endpoint)) {
			return fmt.Sprintf("does not allow connections to %s", endpoint)
		}
	}
	return ""
}

func (l Layer) refuse(a Action) error {
	if l.Broken != nil {
		return l.Broken
	}
	if objection := l.objection(a); objection != "" {
		return schemas.Refuse(schemas.ReasonNotAuthorized, "the %s (%s) %s", l.Name, l.Source, objection)
	}
	return nil
}

// Check returns the first layer's refusal of an action, or nil if all allow it.
func (s Stack) Check(a Action) error {
	if len(s) == 0 {
		return schemas.Refuse(schemas.ReasonNotAuthorized, "nothing grants %s", a.Operation)
	}
	for _, layer := range s {
		if err := layer.refuse(a); err != nil {
			return err
		}
	}
	return nil
}

// Broken returns the first fault that makes the stack refuse everything.
func (s Stack) Broken() error {
	for _, layer := range s {
		if layer.Broken != nil {
			return layer.Broken
		}
	}
	return nil
}

// Explain gives every layer's verdict on an action.
func (s Stack) Explain(a Action) schemas.Explanation {
	explanation := schemas.Explanation{Allowed: true, Reason: schemas.ReasonAllowed, Effective: s.Effective()}
	if err := s.Check(a); err != nil {
		explanation.Allowed = false
		explanation.Reason = cmp.Or(schemas.ReasonOf(err), schemas.ReasonMissingState)
	}
	for _, layer := range s {
		verdict := schemas.Verdict{Layer: layer.Name, Source: layer.Source, Detail: layer.objection(a)}
		if layer.Broken != nil {
			verdict.Detail = layer.Broken.Error()
		}
		verdict.Allowed = verdict.Detail == ""
		if !verdict.Allowed {
			explanation.Allowed = false
			explanation.DecidedBy = cmp.Or(explanation.DecidedBy, layer.Name)
		}
		explanation.Layers = append(explanation.Layers, verdict)
	}
	return explanation
}

// Effective intersects the layers, separately for operations, paths and endpoints. Where no layer
// lists operations, as for the owner alone, all are allowed and none is listed.
func (s Stack) Effective() schemas.Grant {
	if len(s) == 0 || s.Broken() != nil {
		return schemas.Grant{}
	}
	grant := schemas.Grant{
		Paths:     []schemas.PathGrant{{Access: schemas.WriteAccess}},
		Endpoints: []schemas.EndpointCeiling{schemas.AnyEndpoint},
	}
	var capabilities []schemas.ID
	for _, layer := range s {
		if limit := layer.Limits.Operations; limit != nil {
			if grant.Operations == nil {
				grant.Operations = limit
			}
			grant.Operations = meet(grant.Operations, limit, slices.Contains)
		}
		if limit := layer.Limits.Capabilities; limit != nil {
			if capabilities == nil {
				capabilities = limit
			}
			capabilities = slices.DeleteFunc(append([]schemas.ID{}, capabilities...), func(id schemas.ID) bool {
				return !slices.Contains(limit, id)
			})
		}
		if limit := layer.Limits.Endpoints; limit != nil {
			grant.Endpoints = meet(grant.Endpoints, limit, Reaches)
		}
		if limit := layer.Limits.Paths; limit != nil {
			grant.Paths = meet(withReads(grant.Paths), withReads(limit), Covers)
		}
	}
	grant.Capabilities = append(grant.Capabilities, capabilities...)
	return grant
}

// meet returns the members of each list that the other covers, without any that the rest already cover.
func meet[T any](a, b []T, covers func([]T, T) bool) []T {
	both := []T{}
	for _, member := range slices.Concat(a, b) {
		if covers(a, member) && covers(b, member) && !covers(both, member) {
			both = append(slices.DeleteFunc(both, func(kept T) bool { return covers([]T{member}, kept) }), member)
		}
	}
	return both
}

// withReads spells out the reading that a write grant implies, which may be all that survives a meet.
func withReads(grants []schemas.PathGrant) []schemas.PathGrant {
	all := slices.Clone(grants)
	for _, grant := range grants {
		all = append(all, schemas.PathGrant{Path: grant.Path, Access: schemas.ReadAccess})
	}
	return all
}

// Covers reports whether some grant gives the wanted access to the whole of the wanted path.
func Covers(grants []schemas.PathGrant, asked schemas.PathGrant) bool {
	return slices.ContainsFunc(grants, func(grant schemas.PathGrant) bool {
		enough := grant.Access == schemas.WriteAccess || asked.Access == schemas.ReadAccess
		return asked.Root().Within(grant.Root()) && enough
	})
}

// Reaches reports whether a list of ceilings includes an endpoint.
func Reaches(ceilings []schemas.EndpointCeiling, endpoint schemas.EndpointCeiling) bool {
	return slices.Contains(ceilings, schemas.AnyEndpoint) || slices.Contains(ceilings, endpoint)
}

// Within reports whether every right of inner is also one of outer.
func Within(inner, outer schemas.Grant) bool {
	return every(inner.Operations, outer.Operations, slices.Contains) && every(inner.Paths, outer.Paths, Covers) &&
		every(inner.Endpoints, outer.Endpoints, Reaches) &&
		every(inner.Capabilities, outer.Capabilities, slices.Contains)
}

func every[T any](inner, outer []T, covers func([]T, T) bool) bool {
	return !slices.ContainsFunc(inner, func(member T) bool { return !covers(outer, member) })
}

// ReadOnly returns the grants that let the same paths be read, and none be written.
func ReadOnly(grants []schemas.PathGrant) []schemas.PathGrant {
	return meet(withReads(grants), []schemas.PathGrant{{Access: schemas.ReadAccess}}, Covers)
}
