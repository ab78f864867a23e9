package watch

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// The kernel's limits are for each user, whose editor needs them too.
var instances, watches = quarterOf("max_user_instances"), quarterOf("max_user_watches")

type allowance struct {
	limit func() int64
	used  atomic.Int64
}

func quarterOf(setting string) *allowance {
	return &allowance{limit: sync.OnceValue(func() int64 {
		text, _ := os.ReadFile("/proc/sys/fs/inotify/" + setting)
		limit, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64) // if it is unknown, nothing is watched
		return limit / 4
	})}
}

// take uses n more, if there is room. A negative n gives some back.
func (a *allowance) take(n int) bool {
	if a.used.Add(int64(n)) > a.limit() && n > 0 {
		a.used.Add(int64(-n))
		return false
	}
	return true
}
