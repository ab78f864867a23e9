//go:build !crashpoints

package crashpoint

// At does nothing in this build.
func At(string) {}

// Boot returns the boot ID as it is.
func Boot(id string) string { return id }
