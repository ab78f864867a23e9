package workers

import (
	"context"
	"time"

	"github.com/mosaic-agents/mosaic/broker"
)

// lapseInterval is the longest that the end of a trigger, or of a call that was overtaken, goes unrecorded.
const lapseInterval = 15 * time.Second

// endLapses looks for them until ctx ends.
func endLapses(ctx context.Context, b *broker.Broker, sweepInterval time.Duration) {
	ticker := time.NewTicker(min(sweepInterval, lapseInterval))
	defer ticker.Stop()
	for {
		if err := b.EndLapsed(ctx); err != nil && ctx.Err() == nil {
			b.Log.Warn("what has lapsed could not be recorded, and is tried again", "error", err)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
