package schemas

import (
	"testing"

	"github.com/go-json-experiment/json"
)

func TestCachedTokensAreFreeOnlyIfTheirPriceSaysSo(t *testing.T) {
	cached := Usage{CacheReadTokens: 2e6, CacheWriteTokens: 1e6}
	for written, want := range map[string]float64{
		`{"input": 3, "output": 15}`:                                    9,
		`{"input": 3, "output": 15, "cacheRead": 0}`:                    3,
		`{"input": 3, "output": 15, "cacheRead": 0.5, "cacheWrite": 4}`: 5,
	} {
		var prices Prices
		if err := json.Unmarshal([]byte(written), &prices); err != nil || prices.Of(cached) != want {
			t.Errorf("%s: got $%g and %v, want $%g", written, prices.Of(cached), err, want)
		}
	}
}
