// Package stats summarizes samples.
package stats

import "slices"

// Median returns the middle of the samples, which must not be empty.
func Median(samples []float64) float64 {
	sorted := slices.Clone(samples)
	slices.Sort(sorted)
	return sorted[len(sorted)/2]
}
