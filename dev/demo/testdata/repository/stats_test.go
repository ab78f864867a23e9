package stats

import "testing"

func TestMedianOfAnOddCount(t *testing.T) {
	if got := Median([]float64{9, 1, 5}); got != 5 {
		t.Errorf("got %v, want 5", got)
	}
}

func TestMedianLeavesItsSamplesAlone(t *testing.T) {
	samples := []float64{9, 1, 5}
	Median(samples)
	if samples[0] != 9 {
		t.Errorf("the samples are now %v", samples)
	}
}
