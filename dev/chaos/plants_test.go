package main

import "testing"

func TestEachPlantStillFitsTheSource(t *testing.T) {
	for _, p := range plants {
		if _, err := p.sources("../.."); err != nil {
			t.Error(err)
		}
	}
}
