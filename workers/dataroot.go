package workers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/internal/durable"
	"github.com/mosaic-agents/mosaic/internal/home"
	"github.com/mosaic-agents/mosaic/internal/settings"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// OpenJournal takes the data root for this process alone, and opens its journal.
func OpenJournal(ctx context.Context, h home.Home) (journal *records.Journal, release func(), err error) {
	unlock, err := h.Lock()
	if err != nil {
		return nil, nil, err
	}
	host, err := hostID(filepath.Join(h.Data, "host"))
	if err == nil {
		journal, err = records.Open(ctx, h.Data, host)
	}
	if err != nil {
		unlock()
		return nil, nil, err
	}
	return journal, func() { _ = journal.Close(); unlock() }, nil
}

// hostID names this data root's host in the journal. Only it can prove what ran here.
func hostID(path string) (schemas.ID, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		id := schemas.NewID()
		return id, durable.WriteFile(path, []byte(id+"\n"), 0o600)
	}
	return schemas.ID(strings.TrimSpace(string(content))), err
}

// listen opens the owner's socket and, if the settings ask for one, a group's.
func listen(h home.Home, s settings.Settings) ([]net.Listener, error) {
	own, err := listenAt(h.Socket(), -1, 0o600)
	if err != nil || s.SocketPath == "" {
		return []net.Listener{own}, err
	}
	gid, err := strconv.Atoi(s.SocketGroup)
	if err != nil {
		var group *user.Group
		if group, err = user.LookupGroup(s.SocketGroup); err == nil {
			gid, err = strconv.Atoi(group.Gid)
		}
	}
	var shared net.Listener
	if err == nil {
		shared, err = listenAt(s.SocketPath, gid, 0o660)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("socket.path and socket.group: %w", err), own.Close())
	}
	return []net.Listener{own, shared}, nil
}

// listenAt binds through a descriptor of the folder, since an address holds only 107 bytes.
func listenAt(path string, gid int, mode fs.FileMode) (net.Listener, error) {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = unix.Unlink(path) // left by a daemon that is gone, since we hold the lock
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))})
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", path, err)
	}
	listener.SetUnlinkOnClose(false)
	if err := errors.Join(os.Chown(path, -1, gid), os.Chmod(path, mode)); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}
