package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// memory reads a field of the daemon's status, in MB.
func (b bench) memory(field string) (megabytes int, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.Paths().Holder()))
	_, rest, _ := strings.Cut(string(status), field+":")
	_, unreadable := fmt.Sscan(rest, &megabytes)
	return megabytes / 1000, errors.Join(err, unreadable)
}

// processorTime adds the daemon's utime and stime, which /proc gives in hundredths of a second.
func (b bench) processorTime() (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", b.Paths().Holder()))
	if err != nil {
		return 0, err
	}
	fields := strings.Fields(string(stat))
	user, err := strconv.Atoi(fields[13])
	system, bad := strconv.Atoi(fields[14])
	return time.Duration(user+system) * 10 * time.Millisecond, errors.Join(err, bad)
}
