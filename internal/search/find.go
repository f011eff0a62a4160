package search

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"sync"

	"gangway/internal/fault"
)

const (
	// maxWorkers is about where the kernel's file handling stops scaling.
	maxWorkers = 12
	// batchCost makes handing over work cheap beside doing it. A look at a stamp
	// costs 1. Reading a file, or keeping a folder open, costs openCost.
	batchCost, openCost = 256, 8
	// batchesPerWorker is how far the workers may run ahead of a slow file.
	batchesPerWorker = 4
)

// Query says what to find in each line.
type Query struct {
	Text                 string
	Regex, CaseSensitive bool
	Context              int
	// AfterLine is the last line of the file at Scope.After that is not wanted.
	AfterLine int
	// MaxHits and MaxBytes are the most that the caller will take. It must stop
	// at the first line beyond either, as the lines after that are incomplete.
	MaxHits, MaxBytes int
}

// Find searches the regular files in scope. It calls visit for each one in
// path order, with or without lines, until that returns [fs.SkipAll].
func Find(ctx context.Context, scope Scope, query Query, visit func(name string, lines []Line) error) (Skipped, error) {
	m, err := newMatcher(query)
	if err != nil {
		return Skipped{}, err
	}
	ctx, stop := context.WithCancel(ctx)
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	f := &finder{
		walker: walker{Scope: scope, purpose: toSearch}, query: query, matcher: m,
		toScan: make(chan *batch, workers*batchesPerWorker), inOrder: make(chan *batch, workers*batchesPerWorker),
	}
	var running sync.WaitGroup
	running.Go(func() { f.feed(ctx) })
	for range workers {
		running.Go(func() { f.work(ctx) })
	}
	defer func() {
		stop()
		for b := range f.inOrder {
			<-b.done
		}
		running.Wait()
		if f.walker.unlearnt.Load() {
			scope.Memory.learnSoon(scope)
		}
	}()
	skipped, err := f.collect(visit)
	if errors.Is(err, fs.SkipAll) {
		err = nil
	}
	return skipped, err
}

// finder is a pipeline: one walk feeds batches to the workers, and to the
// collector, which waits for each in turn.
type finder struct {
	walker          walker
	query           Query
	matcher         *matcher
	toScan, inOrder chan *batch

	// walkErr is set before inOrder closes.
	walkErr error
}

type batch struct {
	files []file
	done  chan struct{}
}

type file struct {
	Entry
	// walked is what the walk had skipped when it got here.
	walked Skipped
	// ruledOut is set if the file has no match unless it has changed since this summary.
	ruledOut *summary
	lines    []Line
	err      error
}

func (f *finder) feed(ctx context.Context) {
	var files []file
	cost := 0
	send := func() {
		b := &batch{files: files, done: make(chan struct{})}
		f.toScan <- b
		f.inOrder <- b
		files, cost = make([]file, 0, len(files)), 0
	}
	defer func() {
		send()
		close(f.toScan)
		close(f.inOrder)
	}()
	defer keepPanic(&f.walkErr)
	w := &f.walker
	w.visit = func(entry Entry) error {
		if !entry.Type.IsRegular() {
			return nil
		}
		entry.in.hold()
		next := file{Entry: entry, walked: w.skipped}
		if known := entry.summary(); known.rulesOut(f.matcher.demand) {
			next.ruledOut = known
		}
		if next.ruledOut != nil && len(files) > 0 && files[len(files)-1].in == entry.in {
			cost++
		} else {
			cost += openCost
		}
		if files = append(files, next); cost >= batchCost {
			send()
		}
		return nil
	}
	f.walkErr = w.run(ctx)
}

func (f *finder) work(ctx context.Context) {
	var s *scanner
	for b := range f.toScan {
		if s == nil {
			s = newScanner(f.matcher)
		}
		// A batch that fills a page by itself is the last that the caller looks at.
		s.report = report{context: f.query.Context, hitRoom: f.query.MaxHits, byteRoom: f.query.MaxBytes}
		for i := range b.files {
			file := &b.files[i]
			if file.err = ctx.Err(); file.err == nil && !s.report.full() {
				file.err = f.search(ctx, s, file)
			}
			file.in.release()
		}
		close(b.done)
	}
}

func (f *finder) search(ctx context.Context, s *scanner, file *file) (err error) {
	defer keepPanic(&err)
	if known := file.ruledOut; known != nil && file.in.handle.stillHas(file.base, known.stamp) {
		if known.binary {
			return errBinary
		}
		return nil
	}
	opened, err := file.in.handle.openFile(file.base)
	if err != nil {
		return err
	}
	defer opened.Close()
	if known := file.summary(); file.in.memorable && (known == nil || known.stamp != stampOf(opened)) {
		f.walker.unlearnt.Store(true)
	}
	after := 0
	if file.Name == f.walker.After {
		after = f.query.AfterLine
	}
	s.report.startFile(after)
	err = s.scan(ctx, opened)
	file.lines = s.report.lines
	return err
}

func (f *finder) collect(visit func(string, []Line) error) (Skipped, error) {
	var scanned Skipped
	total := func(walked Skipped) Skipped {
		return Skipped{Unreadable: walked.Unreadable + scanned.Unreadable, Ignored: walked.Ignored, Binary: scanned.Binary}
	}
	for b := range f.inOrder {
		<-b.done
		for _, file := range b.files {
			var err error
			switch {
			case errors.Is(file.err, errBinary):
				scanned.Binary++
			case file.err != nil && file.Name == f.walker.Root.Name:
				err = fault.FromOS(file.err, f.walker.Root.String())
			default:
				err = scanned.note(file.err)
			}
			if err == nil {
				err = visit(file.Name, file.lines)
			}
			if err != nil {
				return total(file.walked), err
			}
		}
	}
	return total(f.walker.skipped), f.walkErr
}
