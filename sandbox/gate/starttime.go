package gate

import (
	"bytes"
	"errors"
	"os"
	"strconv"
)

// StartTime returns when a process started, in clock ticks since boot. Together with the boot and
// the pid it names one process for ever.
func StartTime(pid int) (int64, error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return 0, err
	}
	// The name, field 2, may hold anything; the start time is field 22.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 20 {
		return 0, errors.New("the status line of the process is too short")
	}
	return strconv.ParseInt(string(fields[19]), 10, 64)
}
