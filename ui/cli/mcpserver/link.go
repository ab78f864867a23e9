package mcpserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/net/http2"

	"github.com/mosaic-agents/mosaic/internal/config/home"
)

// The desk and its child share a pair of sockets, which no other process can reach. They speak HTTP/2 on it, so that
// calls may overlap and each can be cancelled.
const (
	// ChildCommand is the command of mosaicd that speaks the protocol.
	ChildCommand = "mcp-stdio"
	// childSocket is the descriptor at which the child finds its end.
	childSocket = 3
)

// Serve answers the client on the standard input and output, until it leaves.
func (d *Desk) Serve(ctx context.Context) error {
	program, err := home.Sibling("mosaicd")
	if err != nil {
		return err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer ours.Close()
	child := exec.CommandContext(ctx, program, ChildCommand)
	child.Stdin = os.Stdin
	child.Stdout = os.Stdout
	child.Stderr = os.Stderr
	child.ExtraFiles = []*os.File{theirs}
	err = child.Start()
	theirs.Close()
	if err != nil {
		return err
	}
	go new(http2.Server).ServeConn(ours, &http2.ServeConnOpts{Context: ctx, Handler: d.routes()})
	if err := child.Wait(); err != nil {
		return fmt.Errorf("the connection to the client failed: %w", err)
	}
	return nil
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(pair[1])
	theirs = os.NewFile(uintptr(pair[1]), "desk")
	ours, err = connection(pair[0])
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// connection takes a socket's descriptor over.
func connection(descriptor int) (net.Conn, error) {
	file := os.NewFile(uintptr(descriptor), "desk")
	defer file.Close()
	return net.FileConn(file)
}

func (d *Desk) routes() http.Handler {
	routes := http.NewServeMux()
	for _, tool := range Tools() {
		routes.HandleFunc("POST /"+tool.Name, func(w http.ResponseWriter, r *http.Request) {
			input, err := io.ReadAll(r.Body)
			var answer []byte
			if err == nil {
				answer, err = tool.call(d, r.Context(), input)
			}
			if err != nil {
				w.WriteHeader(http.StatusUnprocessableEntity)
				answer = []byte(err.Error())
			}
			_, _ = w.Write(answer) // the client may have cancelled the call
		})
	}
	return routes
}

// Link is the child's way to the desk.
type Link struct{ conn *http2.ClientConn }

// Inherit opens the link that [Desk.Serve] gave this process. It calls lost once the desk has gone.
func Inherit(lost func()) (Link, error) {
	socket, err := connection(childSocket)
	if err != nil {
		return Link{}, fmt.Errorf("only `mosaic mcp serve` runs this command: %w", err)
	}
	conn, err := new(http2.Transport).NewClientConn(watched{socket, lost})
	return Link{conn}, err
}

// watched tells of a connection's end.
type watched struct {
	net.Conn
	ended func()
}

func (w watched) Read(buffer []byte) (int, error) {
	n, err := w.Conn.Read(buffer)
	if err != nil {
		w.ended()
	}
	return n, err
}

// Call has the desk run a tool. The input and the output are JSON.
func (l Link) Call(ctx context.Context, tool string, input []byte) (output []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://desk/"+tool, bytes.NewReader(input))
	if err != nil {
		return nil, err
	}
	response, err := l.conn.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, errors.New(string(answer))
	}
	return answer, err
}
