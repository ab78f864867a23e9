package sandbox

import (
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
)

// Neighbours lets cohorts reach each other's TCP servers on loopback, as if they had one network. Each keeps its own, with
// its own proxy, so what it sends outside is still recorded as its doing. The zero value is ready to use.
type Neighbours struct {
	mu      sync.Mutex
	members []*neighbour
}

// Terms say how a cohort takes part.
type Terms struct {
	// Private are the ports that the daemon itself serves in it.
	Private []uint16
	// Hidden means that it reaches the others, and that they do not reach it.
	Hidden bool
}

type neighbour struct {
	Terms
	cohort  *Cohort
	bridges map[uint16]*bridge
}

// server is where in which cohort a port is listened on.
type server struct {
	host *neighbour
	at   netip.AddrPort
}

// Join adds a cohort, which can reach the others' servers when this returns.
func (n *Neighbours) Join(c *Cohort, terms Terms) (leave func()) {
	member := &neighbour{Terms: terms, cohort: c, bridges: map[uint16]*bridge{}}
	n.change(func() { n.members = append(n.members, member) })
	return func() {
		n.change(func() {
			n.members = slices.DeleteFunc(n.members, func(other *neighbour) bool { return other == member })
			member.bridgeTo(nil)
		})
	}
}

// Look takes in the servers that have come or gone. Nothing announces those, so it must be called often.
func (n *Neighbours) Look() { n.change(func() {}) }

func (n *Neighbours) change(edit func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	edit()
	servers := map[uint16]server{}
	for _, member := range n.members {
		if member.Hidden || len(n.members) == 1 {
			continue
		}
		for _, at := range listening(member.cohort.identity.PID) {
			_, taken := servers[at.Port()]
			if !taken && member.bridges[at.Port()] == nil && !slices.Contains(member.Private, at.Port()) {
				servers[at.Port()] = server{member, at}
			}
		}
	}
	for _, member := range n.members {
		member.bridgeTo(servers)
	}
}

// bridgeTo leaves a member with a bridge to each of these servers that is not its own, and with no other.
func (m *neighbour) bridgeTo(servers map[uint16]server) {
	for port, b := range m.bridges {
		if servers[port] != b.to {
			b.close()
			delete(m.bridges, port)
		}
	}
	for port, to := range servers {
		if to.host == m || m.bridges[port] != nil || slices.Contains(m.Private, port) {
			continue
		}
		if b := openBridge(m.cohort.Network(), to); b != nil {
			m.bridges[port] = b
		}
	}
}

// maxCrossings bounds the connections that one listener of a bridge makes the daemon hold. Further ones wait.
const maxCrossings = 256

// bridge listens in one cohort, and connects to a server in another.
type bridge struct {
	to        server
	listeners []net.Listener
}

// openBridge returns nil if the cohort has a use of its own for the port.
func openBridge(from Network, to server) *bridge {
	b := &bridge{to: to}
	for _, address := range []netip.Addr{loopback4, netip.IPv6Loopback()} {
		listener, err := from.Listen(netip.AddrPortFrom(address, to.at.Port()))
		if err != nil && address == loopback4 {
			return nil
		}
		if err == nil { // a kernel may have no IPv6
			b.listeners = append(b.listeners, listener)
			go b.serve(listener)
		}
	}
	return b
}

func (b *bridge) close() {
	for _, listener := range b.listeners {
		_ = listener.Close()
	}
}

func (b *bridge) serve(listener net.Listener) {
	room := make(chan struct{}, maxCrossings)
	for {
		room <- struct{}{}
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { <-room }()
			defer near.Close()
			if far, err := b.to.host.cohort.Network().Dial(b.to.at); err == nil {
				defer far.Close()
				splice(near.(*net.TCPConn), far.(*net.TCPConn))
			}
		}()
	}
}

// splice passes on the end of each direction by itself.
func splice(a, b *net.TCPConn) {
	pass := func(to, from *net.TCPConn) {
		_, _ = io.Copy(to, from)
		_ = to.CloseWrite()
	}
	var back sync.WaitGroup
	back.Go(func() { pass(a, b) })
	pass(b, a)
	back.Wait()
}
