//go:build !crashpoints

package crashpoint

// At does nothing in this build.
func At(string) {}
