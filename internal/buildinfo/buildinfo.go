// Package buildinfo says which build this is. It is not API.
package buildinfo

import "runtime/debug"

// Version is the module's version, or "(devel)" in a checkout.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
