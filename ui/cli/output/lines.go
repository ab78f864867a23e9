package output

import (
	"context"
	"iter"

	"golang.org/x/sys/unix"
)

// maxLineBytes bounds a line of [Streams.Lines]. A longer one is cut there.
const maxLineBytes = 64 << 10

// Lines gives each line of the input until that or ctx ends. It reads nothing ahead, so a later prompt misses nothing.
func (s *Streams) Lines(ctx context.Context) iter.Seq[string] {
	return func(yield func(string) bool) {
		const pollMilliseconds = 100
		var line []byte
		for next := make([]byte, 1); ctx.Err() == nil; {
			input := []unix.PollFd{{Fd: int32(s.In.Fd()), Events: unix.POLLIN}}
			if ready, _ := unix.Poll(input, pollMilliseconds); ready <= 0 { // a signal only makes it look again
				continue
			}
			_, err := s.In.Read(next)
			if err == nil && next[0] != '\n' && len(line) < maxLineBytes {
				line = append(line, next[0])
				continue
			}
			if len(line) > 0 && !yield(string(line)) || err != nil {
				return
			}
			line = nil
		}
	}
}
