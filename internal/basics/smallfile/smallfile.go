// Package smallfile reads the files that people write or hand in, and stops at a limit. So a link to a device, or a
// wrong path to something huge, is refused at once. It is not API.
package smallfile

import (
	"fmt"
	"io"
	"os"
)

const (
	mebibyte = 1 << 20
	// Usual is the limit for settings, policy and secrets.
	Usual = mebibyte
)

// Read reads a file of at most limit bytes, which is a whole number of MiB.
func Read(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(content) > limit {
		return nil, fmt.Errorf("%s is over %d MiB", path, limit/mebibyte)
	}
	return content, err
}

// ReadSecret reads a file that only its owner can.
func ReadSecret(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Mode().Perm()&0o077 != 0 {
		return nil, fmt.Errorf("other users can read %[1]s; run `chmod 600 %[1]s`", path)
	}
	return Read(path, Usual)
}
