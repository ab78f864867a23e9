package egress

import (
	"net"
	"sync"
)

// conn is a connection that Proxy.Close can find.
type conn struct {
	net.Conn
	proxy   *Proxy
	release func() // optional; runs once
	once    sync.Once
}

func (p *Proxy) track(raw net.Conn) (net.Conn, error) { return p.adopt(&conn{Conn: raw, proxy: p}) }

func (p *Proxy) adopt(c *conn) (net.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conns == nil {
		_ = c.Conn.Close()
		return nil, net.ErrClosed
	}
	p.conns[c] = true
	return c, nil
}

func (c *conn) Close() error {
	c.proxy.mu.Lock()
	delete(c.proxy.conns, c)
	c.proxy.mu.Unlock()
	if c.release != nil {
		c.once.Do(c.release)
	}
	return c.Conn.Close()
}

// CloseWrite passes on the end of one direction, and leaves the other open.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return c.Close()
}

// clients accepts as many connections at a time as it has slots.
type clients struct {
	net.Listener
	proxy *Proxy
	slots chan struct{}
}

func (l *clients) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.proxy.ctx.Done():
		return nil, net.ErrClosed
	}
	release := func() { <-l.slots }
	raw, err := l.Listener.Accept()
	if err != nil {
		release()
		return nil, err
	}
	return l.proxy.adopt(&conn{Conn: raw, proxy: l.proxy, release: release})
}
