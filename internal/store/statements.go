package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"

	sqlite "github.com/ncruces/go-sqlite3/driver"
)

// maxIdleStatements is well above what one kind of call uses.
const maxIdleStatements = 64

// openReusing opens a database that parses each statement once. Parsing costs
// more than running most of ours, and sql.DB cannot prepare a lasting statement
// while a transaction holds its only connection.
func openReusing(address string) (*sql.DB, error) {
	connector, err := new(sqlite.SQLite).OpenConnector(address)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(reusingConnector{connector}), nil
}

type reusingConnector struct{ driver.Connector }

func (c reusingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &reusingConn{sqliteConn: conn.(sqliteConn), idle: map[string]sqliteStatement{}}, nil
}

type sqliteConn interface {
	sqlite.Conn
	driver.ExecerContext
	driver.NamedValueChecker
	driver.Validator
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
	driver.NamedValueChecker
	boundStatement
}

// reusingConn needs no lock, as database/sql uses a connection for one thing at a time.
type reusingConn struct {
	sqliteConn
	// idle holds statements that are reset and unbound. SQLite parses them again if the schema changes.
	idle map[string]sqliteStatement
	// synchronous is the statement that last set how commits are flushed.
	synchronous string
}

// setSynchronous, with a [durability], comes before every write. It takes effect as it is parsed, so it cannot be kept.
const setSynchronous = "PRAGMA synchronous="

// ExecContext takes [manyRows], and skips setting the durability that the connection has already.
func (c *reusingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if len(args) == 1 {
		if rows, many := args[0].Value.(manyRows); many {
			return driver.ResultNoRows, c.execMany(ctx, query, rows)
		}
	}
	if !strings.HasPrefix(query, setSynchronous) {
		return c.sqliteConn.ExecContext(ctx, query, args)
	}
	if query == c.synchronous {
		return driver.ResultNoRows, nil
	}
	c.synchronous = ""
	result, err := c.sqliteConn.ExecContext(ctx, query, args)
	if err == nil {
		c.synchronous = query
	}
	return result, err
}

func (c *reusingConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if kept := c.idle[query]; kept != nil {
		delete(c.idle, query)
		return lentStatement{kept, c, query}, nil
	}
	parsed, err := c.sqliteConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return lentStatement{parsed.(sqliteStatement), c, query}, nil
}

func (c *reusingConn) Close() error { return errors.Join(c.dropIdle(), c.sqliteConn.Close()) }

func (c *reusingConn) dropIdle() (err error) {
	for _, statement := range c.idle {
		err = errors.Join(err, statement.Close())
	}
	clear(c.idle)
	return err
}

type lentStatement struct {
	sqliteStatement
	conn  *reusingConn
	query string
}

func (s lentStatement) Close() (err error) {
	if s.conn.idle[s.query] != nil {
		return s.sqliteStatement.Close()
	}
	if len(s.conn.idle) == maxIdleStatements {
		err = s.conn.dropIdle()
	}
	s.conn.idle[s.query] = s.sqliteStatement
	return err
}
