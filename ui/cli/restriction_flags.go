package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

// restrictionFlags narrow a registration, mission or task.
type restrictionFlags struct {
	operations, read, write, endpoints []string
}

func (f *restrictionFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.operations, "only-operations", nil, "allow only these operations")
	flags.StringArrayVar(&f.write, "only-write", nil, "allow changes only under this path (repeatable)")
	flags.StringArrayVar(&f.read, "only-read", nil, "allow reading only under this path and the writable ones (repeatable)")
	flags.StringSliceVar(&f.endpoints, "only-endpoints", nil, `allow at most these endpoints; "" for none`)
}

// restrictions returns nil if no flag was given.
func (f *restrictionFlags) restrictions() (*schemas.Restrictions, error) {
	if f.operations == nil && f.read == nil && f.write == nil && f.endpoints == nil {
		return nil, nil
	}
	var r schemas.Restrictions
	if f.operations != nil {
		r.Operations = as[schemas.Operation](f.operations)
	}
	read := f.read
	if read == nil && f.write != nil {
		read = []string{"."}
	}
	for i, typed := range append(read, f.write...) {
		grant := schemas.PathGrant{Access: schemas.ReadAccess}
		if i >= len(read) {
			grant.Access = schemas.WriteAccess
		}
		if path := pathOf(typed); path != "" {
			grant.Path = &path
		}
		r.Paths = append(r.Paths, grant)
	}
	endpoints, err := endpointsOf[schemas.EndpointCeiling](f.endpoints)
	if f.endpoints != nil {
		r.Endpoints = append([]schemas.EndpointCeiling{}, endpoints...)
	}
	return &r, err
}

// over replaces the restrictions that flags were given for, and keeps the others.
func (f *restrictionFlags) over(before *schemas.Restrictions) (*schemas.Restrictions, error) {
	r, err := f.restrictions()
	if r == nil || before == nil {
		return cmp.Or(r, before), err
	}
	r.Capabilities = before.Capabilities
	if f.operations == nil {
		r.Operations = before.Operations
	}
	if f.endpoints == nil {
		r.Endpoints = before.Endpoints
	}
	if before.Paths != nil {
		given := map[schemas.Access]bool{schemas.ReadAccess: f.read != nil, schemas.WriteAccess: f.write != nil}
		kept := slices.DeleteFunc(slices.Clone(before.Paths), func(g schemas.PathGrant) bool { return given[g.Access] })
		r.Paths = append(kept, slices.DeleteFunc(r.Paths, func(g schemas.PathGrant) bool { return !given[g.Access] })...)
		slices.SortStableFunc(r.Paths, func(a, b schemas.PathGrant) int { return cmp.Compare(a.Access, b.Access) })
	}
	return r, err
}
