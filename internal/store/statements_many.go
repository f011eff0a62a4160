package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"iter"
)

// manyRows, as a statement's only argument, runs it once for each row. Binding is a quarter of
// the cost of an insert, so a value that the row before had too stays bound.
type manyRows iter.Seq[[]cell]

// cell is a number, a text or a blob.
type cell struct {
	kind   cellKind
	number int64
	bytes  string
}

type cellKind int

const (
	numberCell cellKind = iota + 1
	textCell
	blobCell
)

type boundStatement interface {
	BindInt64(param int, value int64) error
	BindText(param int, value string) error
	BindBlob(param int, value []byte) error
	Step() bool
	Err() error
	Reset() error
	ClearBindings() error
}

func (c *reusingConn) CheckNamedValue(arg *driver.NamedValue) error {
	if _, many := arg.Value.(manyRows); many {
		return nil
	}
	return c.sqliteConn.CheckNamedValue(arg)
}

func (c *reusingConn) execMany(ctx context.Context, query string, rows manyRows) (err error) {
	lent, err := c.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	statement := lent.(lentStatement).sqliteStatement
	defer func() { err = errors.Join(err, statement.ClearBindings(), lent.Close()) }()
	bound := make([]cell, statement.NumInput())
	for row := range rows {
		if len(row) != len(bound) {
			return fmt.Errorf("%d values for %d parameters", len(row), len(bound))
		}
		for i, value := range row {
			if value == bound[i] {
				continue
			}
			if err := value.bind(statement, i+1); err != nil {
				return err
			}
			bound[i] = value
		}
		statement.Step()
		if err := cmp.Or(statement.Err(), statement.Reset()); err != nil {
			return err
		}
	}
	return nil
}

func (c cell) bind(statement boundStatement, param int) error {
	switch c.kind {
	case numberCell:
		return statement.BindInt64(param, c.number)
	case blobCell:
		return statement.BindBlob(param, []byte(c.bytes))
	default:
		return statement.BindText(param, c.bytes)
	}
}
