package search

import "time"

// identity names a file or folder, wherever it is moved.
type identity struct{ device, inode uint64 }

// stamp is what the system says about a file or folder. No program can set
// changed, which moves with every write, and with every entry made or removed.
type stamp struct {
	identity
	size, modified, changed int64
}

// settledAt reports whether any change from now on must give another stamp. One
// within the same tick of the file system's clock need not.
func (s stamp) settledAt(now int64) bool {
	if s.changed%int64(time.Second) == 0 {
		// This file system may keep whole seconds only.
		return s.changed+int64(time.Second) <= now
	}
	return s.changed < now
}
