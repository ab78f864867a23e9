package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Disk is a loop-mounted ext4 image that holds a rig's data root. It needs root.
type Disk struct {
	rig   *Rig
	image string
}

// OnDisk moves the rig's data root, which must still be empty, to a disk of this size. Options go to mkfs.
func (r *Rig) OnDisk(size string, options ...string) (*Disk, error) {
	d := &Disk{rig: r, image: filepath.Join(r.Dir, "disk.img")}
	if err := os.MkdirAll(r.Paths().Data, 0o700); err != nil {
		return nil, err
	}
	args := slices.Concat([]string{"-q", "-m", "0"}, options, []string{d.image, size})
	if err := system("mkfs.ext4", args...); err != nil {
		return nil, err
	}
	// A daemon that starts while the disk is away must find no place to begin a new journal.
	if err := unix.Mount("tmpfs", r.Paths().Data, "tmpfs", unix.MS_RDONLY, ""); err != nil {
		return nil, fmt.Errorf("mount on %s: %w", r.Paths().Data, err)
	}
	return d, d.mount()
}

func system(name string, args ...string) error { return Start(exec.Command(name, args...))().Err() }

func (d *Disk) mount() error { return system("mount", "-o", "loop", d.image, d.rig.Paths().Data) }

// Unmount kills the daemon, and takes the disk away for good.
func (d *Disk) Unmount() error {
	if err := d.release(); err != nil {
		return err
	}
	return unix.Unmount(d.rig.Paths().Data, unix.MNT_DETACH)
}

// release kills the daemon, and waits until no sandbox holds the file system any longer.
func (d *Disk) release() (err error) {
	released := Eventually(func() bool {
		d.rig.Kill()
		err = unix.Unmount(d.rig.Paths().Data, 0)
		return err == nil
	}) && Eventually(func() bool {
		devices, err := exec.Command("losetup", "--associated", d.image).Output()
		return err == nil && len(devices) == 0
	})
	if !released {
		return fmt.Errorf("%s is still in use: %w", d.image, err)
	}
	return nil
}

// EXT4_IOC_SHUTDOWN, and its flag EXT4_GOING_FLAGS_NOLOGFLUSH.
const (
	shutdownRequest = 0x8004587d
	withoutFlushing = 2
)

// Cut loses every write that was not flushed, kills the daemon, and mounts the disk again as after a reboot.
func (d *Disk) Cut() error {
	pid := d.rig.Paths().Holder()
	root, err := os.Open(d.rig.Paths().Data)
	if err != nil {
		return err
	}
	err = unix.IoctlSetPointerInt(int(root.Fd()), shutdownRequest, withoutFlushing)
	if err := errors.Join(err, root.Close()); err != nil {
		return fmt.Errorf("shut the file system down: %w", err)
	}
	if pid != 0 {
		_ = unix.Kill(pid, unix.SIGKILL) // it may have died of the cut already
	}
	if err := errors.Join(d.release(), d.rig.Reboot()); err != nil {
		return err
	}
	return d.mount()
}

// Fill takes all the free space for a while, and whatever is freed meanwhile.
func (d *Disk) Fill(lasting time.Duration) error {
	filler, err := os.Create(filepath.Join(d.rig.Paths().Data, "filler"))
	if err != nil {
		return err
	}
	for end := time.Now().Add(lasting); err == nil && time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		// It keeps the blocks that it got before it ran out.
		if err = unix.Fallocate(int(filler.Fd()), 0, 0, 1<<40); errors.Is(err, unix.ENOSPC) {
			err = nil
		}
	}
	return errors.Join(err, os.Remove(filler.Name()), filler.Close())
}
