package proc

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const mountTable = "/proc/self/mountinfo"

// MountTable is the mounts that this process sees. The text changes when one
// comes or goes, and when its source or its place is moved or removed.
func MountTable() (string, error) {
	table, err := os.ReadFile(mountTable)
	return string(table), err
}

// Mounts saves reading the [MountTable] again, which takes long, until a mount comes or goes.
type Mounts struct {
	mu sync.Mutex
	// descriptor is no os.File, because the runtime's own poll would take the news.
	descriptor int
	table      string
}

// WatchMounts never fails. Without a descriptor, the table is read each time.
func WatchMounts() *Mounts {
	descriptor, err := unix.Open(mountTable, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		descriptor = -1
	}
	return &Mounts{descriptor: descriptor}
}

// Table is [MountTable], but may miss that a mount's source or place was renamed.
func (m *Mounts) Table() (_ string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// The kernel tells once of any change since the last poll; see proc_pid_mounts(5).
	news, err := unix.Poll([]unix.PollFd{{Fd: int32(m.descriptor), Events: unix.POLLPRI}}, 0)
	if err != nil || news > 0 || m.descriptor < 0 || m.table == "" {
		if m.table, err = MountTable(); err != nil {
			m.table = ""
		}
	}
	return m.table, err
}

// Close may be called at any time, and again.
func (m *Mounts) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.descriptor >= 0 {
		_ = unix.Close(m.descriptor) // Nothing was written.
		m.descriptor = -1
	}
}
