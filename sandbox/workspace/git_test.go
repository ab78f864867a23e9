package workspace

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"
)

func TestGitThatFailsOnAFullDiskIsNoVerdictOnTheFiles(t *testing.T) {
	for _, each := range []struct {
		failure *gitError
		full    bool
	}{
		{&gitError{code: statusRefused, stderr: "fatal: adding files failed"}, false},
		{&gitError{code: statusRefused, stderr: "fatal: adding files failed", diskFull: true}, true},
		{&gitError{code: statusRefused, stderr: "error: file write error: No space left on device"}, true},
	} {
		_, refused := failedWith(each.failure, statusRefused)
		if full := errors.Is(each.failure, unix.ENOSPC); full != each.full || refused == each.full {
			t.Errorf("%+v: full %t, refused %t; want full %t", *each.failure, full, refused, each.full)
		}
	}
}
