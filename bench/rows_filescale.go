//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// linear is ten, and a fifth for noise. These sizes dwarf every fixed cost, so
// work that is exactly in proportion would miss a limit of ten in every other run.
const linear = 12

// fileWork makes a file of some size, and returns the trial that works on it.
type fileWork func(s *server, path string, size int) (trial, error)

func measureFileScale(l *lab) ([]row, error) {
	// The first is the most that one reply holds, and the second near the most that can be edited.
	reads, readErr := l.atTenTimes("Read", 5_000_000, reading)
	edits, editErr := l.atTenTimes("Edit", 50_000_000, editing)
	return append(reads, edits...), errors.Join(readErr, editErr)
}

// atTenTimes compares a size with a tenth of it, each on a server of its own.
func (l *lab) atTenTimes(verb string, size int, work fileWork) ([]row, error) {
	peer := fmt.Sprintf("Gangway, %g MB", float64(size)/1e7)
	took := row{work: fmt.Sprintf("%s a file of %d MB", verb, size/1e6), peer: peer, unit: ms, limit: linear}
	grew := row{work: "The memory that this adds, at its peak", peer: peer, unit: mib, limit: linear}
	large, largeGrowth, largeErr := l.watching(work, "large.go", size)
	small, smallGrowth, smallErr := l.watching(work, "small.go", size/10)
	if err := errors.Join(largeErr, smallErr); err != nil {
		return nil, err
	}
	err := errors.Join(took.compare(l.rounds, large, small), grew.compare(1, largeGrowth, smallGrowth))
	// Left there, it would be written out during later measurements.
	return []row{took, grew}, errors.Join(err, os.Remove(filepath.Join(l.files, "large.go")))
}

// watching starts a server for the work. growth is how far its peak memory has
// risen since the same work on a small file, which starts the engines.
func (l *lab) watching(work fileWork, name string, size int) (run, growth trial, err error) {
	s, err := l.gangway(l.files)
	if err != nil {
		return nil, nil, err
	}
	path := filepath.Join(l.files, name)
	if run, err = work(s, path, 6000); err == nil {
		_, err = run()
	}
	before, memoryErr := s.memory("VmHWM")
	run, workErr := work(s, path, size)
	return run, func() (sample, error) {
		peak, err := s.memory("VmHWM")
		return sample{value: peak.value - before.value}, err
	}, errors.Join(err, memoryErr, workErr)
}
