package sqlite

import (
	"context"
	"database/sql/driver"

	library "modernc.org/sqlite"
)

// maxStatements bounds those that one connection keeps compiled.
const maxStatements = 128

type connector struct {
	// file is nil for readers.
	file   *File
	source string
}

func (connector) Driver() driver.Driver { return &library.Driver{} }

func (c connector) Connect(context.Context) (driver.Conn, error) {
	opened, err := c.Driver().Open(c.source)
	if err != nil {
		return nil, err
	}
	return &conn{base: opened.(base), file: c.file, compiled: map[string]statement{}}, nil
}

type base interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// conn keeps its statements, since compiling one costs more than running it. So a query's rows must be closed
// before the next statement runs.
type conn struct {
	base
	file     *File
	compiled map[string]statement
	lazy     bool
}

func (c *conn) statement(query string) (statement, error) {
	if known, ok := c.compiled[query]; ok {
		return known, nil
	} else if len(c.compiled) >= maxStatements {
		c.forget()
	}
	prepared, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	c.compiled[query] = prepared.(statement)
	return c.compiled[query], nil
}

func (c *conn) forget() {
	for _, s := range c.compiled {
		_ = s.Close() // it can only repeat the error of its last run
	}
	clear(c.compiled)
}

func (c *conn) Close() error {
	c.forget()
	return c.base.Close()
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if len(args) == 0 {
		return c.base.ExecContext(ctx, query, nil) // it may be a pragma, which takes effect as it is compiled
	}
	s, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(ctx, args)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return s.QueryContext(ctx, args)
}
