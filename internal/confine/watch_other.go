//go:build !linux

package confine

import (
	"errors"
	"os"
)

// watch is for Linux alone. Elsewhere every survey looks at every folder.
type watch struct{ events *os.File }

func newWatch([]string) *watch { return nil }

func (*watch) quiet() bool { return false }

func (*watch) stirred() bool { return false }

func (*watch) bequeath(stored) (*os.File, error) { return nil, errors.ErrUnsupported }

func inheritWatch() (*watch, stored) { return nil, stored{} }

func (*watch) close() {}
