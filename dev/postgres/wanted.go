//go:build cluster

package postgres

func init() { wanted = true }
