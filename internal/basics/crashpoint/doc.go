// Package crashpoint names the places at which tests kill the daemon. Without the crashpoints build
// tag, which no release has, a point is an empty function. It is not API.
package crashpoint
