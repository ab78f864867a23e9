package home

import "path/filepath"

// SignIn is the file with the tokens of a plan. It lies among the keys, under a name that no account can have.
func (h Home) SignIn() string { return filepath.Join(h.Config, "keys", "_sign-in.json") }

// ServerSecrets is the folder with the secrets of MCP servers, which lies there too.
func (h Home) ServerSecrets() string { return filepath.Join(h.Config, "keys", "_mcp") }
