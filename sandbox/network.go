package sandbox

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/sandbox/gate"
)

// socketPatience bounds the wait for the init to make a socket, and for a server in the sandbox to accept.
const socketPatience = 30 * time.Second

// Network is a sandbox's own network, which has only a loopback device.
//
// A socket stays in the network where it was made, so the init makes them and the daemon uses them. The daemon owns
// the sandbox's namespaces. It can therefore bind any port and add addresses, and the init needs no privilege.
type Network struct{ control *net.UnixConn }

// Network returns the cohort's network. It is of use until Wait returns.
func (c *Cohort) Network() Network { return Network{c.control} }

// Listen accepts connections that the sandbox makes to an address. An IPv4 address that the sandbox lacks is added.
func (n Network) Listen(at netip.AddrPort) (net.Listener, error) {
	socket, err := n.socket(at.Addr())
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	fd := int(socket.Fd())
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) // without it, a port only comes free later
	err = unix.Bind(fd, sockaddr(at))
	if errors.Is(err, unix.EADDRNOTAVAIL) && at.Addr().Is4() && addAddress(fd, at.Addr()) == nil {
		err = unix.Bind(fd, sockaddr(at))
	}
	if err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		return nil, fmt.Errorf("listen on %s in the sandbox: %w", at, err)
	}
	return net.FileListener(socket)
}

// Dial connects to a server inside the sandbox.
func (n Network) Dial(to netip.AddrPort) (net.Conn, error) {
	socket, err := n.socket(to.Addr())
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	fd := int(socket.Fd())
	if err := setPatience(fd, unix.SO_SNDTIMEO); err != nil {
		return nil, err
	}
	err = unix.EINTR
	for errors.Is(err, unix.EINTR) {
		err = unix.Connect(fd, sockaddr(to))
	}
	if err != nil && !errors.Is(err, unix.EISCONN) {
		return nil, os.NewSyscallError("connect", err)
	}
	return net.FileConn(socket)
}

// socket asks the init for a TCP socket of an address's family.
func (n Network) socket(address netip.Addr) (*os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	defer unix.Close(pair[0])
	request := gate.Socket4
	if address.Is6() {
		request = gate.Socket6
	}
	_, _, err = n.control.WriteMsgUnix([]byte(request), unix.UnixRights(pair[1]), nil)
	if err := errors.Join(err, unix.Close(pair[1]), setPatience(pair[0], unix.SO_RCVTIMEO)); err != nil {
		return nil, err
	}
	ancillary := make([]byte, unix.CmsgSpace(4))
	var length int
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, length, _, _, err = unix.Recvmsg(pair[0], make([]byte, 1), ancillary, unix.MSG_CMSG_CLOEXEC)
	}
	fds := gate.Descriptors(ancillary[:length])
	if len(fds) == 0 {
		return nil, errors.Join(errors.New("the sandbox gave no socket"), err)
	}
	return os.NewFile(uintptr(fds[0]), "socket"), nil
}

func setPatience(fd, direction int) error {
	limit := unix.NsecToTimeval(socketPatience.Nanoseconds())
	return os.NewSyscallError("setsockopt", unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, direction, &limit))
}

func sockaddr(at netip.AddrPort) unix.Sockaddr {
	if at.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}
	}
	return &unix.SockaddrInet6{Addr: at.Addr().As16(), Port: int(at.Port())}
}

// addAddress gives one more address to the loopback device of a socket's network.
func addAddress(fd int, address netip.Addr) error {
	alias, err := unix.NewIfreq(fmt.Sprintf("lo:%x", address.AsSlice()))
	if err != nil {
		return err
	}
	set := func(what uint, value []byte) error {
		return errors.Join(alias.SetInet4Addr(value), unix.IoctlIfreq(fd, what, alias))
	}
	return errors.Join(set(unix.SIOCSIFADDR, address.AsSlice()), set(unix.SIOCSIFNETMASK, net.CIDRMask(32, 32)))
}
