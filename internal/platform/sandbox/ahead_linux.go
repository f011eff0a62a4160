package sandbox

import (
	"errors"
	"path/filepath"
	"reflect"
	"slices"

	"golang.org/x/sys/unix"

	"gangway/internal/platform/proc"
)

// Prebuilt is a sandbox that waits for its program. It is used only where
// building another would give the same. A nil Prebuilt is never used.
type Prebuilt struct {
	waiting *proc.Waiting
	spent   bool
	// checked is the layout that it was last found true to.
	checked *Layout
	// The rest is what it was built from.
	name    string
	backend Backend
	layout  Layout
	wrapper proc.Wrapper
	mounts  string
	paths   map[string]identity
	// held keeps the paths' inode numbers from being given to new files.
	held []int
}

// identity tells what is at a path from anything that takes its place. The zero value is for nothing.
type identity struct {
	device, inode uint64
	mode          uint32
	// changed is for files alone: with a second link, one can be removed and put back.
	changed int64
}

func identityOf(info *unix.Stat_t) identity {
	id := identity{device: info.Dev, inode: info.Ino, mode: info.Mode}
	if info.Mode&unix.S_IFMT != unix.S_IFDIR {
		id.changed = info.Ctim.Nano()
	}
	return id
}

// Prebuild returns nil if it fails, and for Landlock, whose rules depend on more than the layout.
func (b Backend) Prebuild(l Layout, name string) *Prebuilt {
	if b.Kind != Bubblewrap {
		return nil
	}
	wrapper, wrapperErr := b.wrapper(l)
	mounts, mountsErr := proc.MountTable()
	if wrapperErr != nil || mountsErr != nil {
		return nil
	}
	p := &Prebuilt{name: name, backend: b, layout: l, wrapper: wrapper, mounts: mounts, paths: map[string]identity{}}
	// Before bwrap looks at them, so that a change in between shows.
	paths := append(l.mounts(), b.Program)
	for _, path := range paths {
		if _, known := p.paths[path]; !known && filepath.IsAbs(path) {
			p.paths[path] = p.hold(path)
		}
	}
	p.growDescriptorTable()
	defer b.watchMountPoints(l)()
	// What is mounted in /tmp has another place outside, so only the sandbox would see it move.
	inTemp := slices.ContainsFunc(paths, func(path string) bool { return path != tempPath && Within(tempPath, path) })
	var err error
	if p.waiting, err = proc.StartAhead(wrapper, name, inTemp); err != nil {
		p.release()
		return nil
	}
	return p
}

// hold gives the zero identity if it fails, which nothing that exists can match.
func (p *Prebuilt) hold(path string) identity {
	descriptor, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return identity{}
	}
	p.held = append(p.held, descriptor)
	var info unix.Stat_t
	if unix.Fstat(descriptor, &info) != nil {
		return identity{}
	}
	return identityOf(&info)
}

// growDescriptorTable makes room now for what the job will open. In a process
// with threads, the kernel pauses for several milliseconds to enlarge the table.
func (p *Prebuilt) growDescriptorTable() {
	const room = 64
	if len(p.held) == 0 {
		return
	}
	if high, err := unix.FcntlInt(uintptr(p.held[0]), unix.F_DUPFD_CLOEXEC, slices.Max(p.held)+room); err == nil {
		_ = unix.Close(high) // Nothing was written.
	}
}

func (p *Prebuilt) release() {
	for _, descriptor := range p.held {
		_ = unix.Close(descriptor) // Nothing was written.
	}
	p.held = nil
}

// Rehearse has the sandbox pay for its first check, which takes a new thread.
func (p *Prebuilt) Rehearse() {
	if p != nil && !p.spent {
		p.spent = !p.waiting.Check(func() bool { return true })
	}
}

// Check does ahead the slow part of [Prebuilt.Start], for a start that follows at once. It calls
// wanted, for the layout or for nil, while the sandbox looks at its own mounts.
func (p *Prebuilt) Check(b Backend, wanted func() *Layout) {
	if p == nil || p.spent {
		wanted()
		return
	}
	p.spent = !p.waiting.Check(func() bool {
		if p.checked = wanted(); p.checked == nil {
			return false
		}
		mounts, err := proc.MountTable()
		return err == nil && mounts == p.mounts && p.builtFor(b, *p.checked)
	})
}

func (p *Prebuilt) builtFor(b Backend, l Layout) bool {
	if reflect.DeepEqual(l, p.layout) && b == p.backend {
		return true
	}
	wrapper, err := b.wrapper(l)
	return err == nil && reflect.DeepEqual(wrapper, p.wrapper)
}

// Start is [Backend.Start], in this sandbox if that is still true to the layout and to the disk.
func (p *Prebuilt) Start(b Backend, l *Layout, program proc.Program, name string) (*proc.Tree, error) {
	if p == nil {
		return b.Start(*l, program, name)
	}
	defer p.release()
	if p.checked != l {
		p.Check(b, func() *Layout { return l })
	}
	// A terminal must be there when its session begins.
	usable := !p.spent && program.Terminal == nil && name == p.name && p.samePaths()
	if p.spent = true; usable {
		if tree, err := p.waiting.Start(program); !errors.Is(err, proc.ErrStale) {
			return tree, err
		}
	}
	p.waiting.Dismiss()
	return b.Start(*l, program, name)
}

func (p *Prebuilt) samePaths() bool {
	for path, was := range p.paths {
		var info unix.Stat_t
		var now identity
		if unix.Lstat(path, &info) == nil {
			now = identityOf(&info)
		}
		if now != was {
			return false
		}
	}
	return true
}

// Close waits until the sandbox has gone. A program in it must have ended.
func (p *Prebuilt) Close() {
	if p != nil {
		p.release()
		p.waiting.Close()
	}
}
