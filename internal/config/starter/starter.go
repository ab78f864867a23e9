// Package starter holds the policy files that every installation starts with. It is not API.
package starter

import (
	"embed"
	"io/fs"
)

//go:embed policy
var files embed.FS

// Policy returns the files as they lie in a policy folder.
func Policy() fs.FS {
	policy, _ := fs.Sub(files, "policy") // the name is valid
	return policy
}
