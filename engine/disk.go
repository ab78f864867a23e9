package engine

import (
	"fmt"
	"strings"
	"syscall"
)

// diskFaults are the codes with which Node begins the message of a write that the disk turned down.
var diskFaults = map[string]syscall.Errno{"ENOSPC: ": syscall.ENOSPC, "EDQUOT: ": syscall.EDQUOT, "EIO: ": syscall.EIO}

// diskFault returns the error behind Pi's words, if they say that it could not store the conversation. Pi reports that
// as if the model had failed, and would go on with a conversation that its file lacks.
func (e *Engine) diskFault(words string) error {
	for code, errno := range diskFaults {
		if strings.Contains(words, code) && e.relay.Failure() == nil {
			return fmt.Errorf("it could not store the conversation: %w", errno)
		}
	}
	return nil
}
