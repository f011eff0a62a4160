package proc

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"time"
)

const (
	// KeepCommand is the first argument with which this binary runs [Keep].
	KeepCommand = "keep-program"
	// KeepPatience is the longest that a keeper takes to leave once its input has ended.
	KeepPatience = keepGrace + stopGrace + killPatience
	// keepGrace is how long a program gets to leave by itself.
	keepGrace = 300 * time.Millisecond
	// cannotExecute is the exit code that shells give.
	cannotExecute = 126
)

// Keep runs a program on this process's streams. It ends the program's whole tree
// when the program exits or the input ends, which it also does if the starter is killed.
// It returns the program's exit code, or 0 if the program had to be ended.
func Keep(argv []string) int {
	theirs, ours, err := os.Pipe()
	var tree *Tree
	if err == nil {
		tree, err = StartTree(Program{Path: argv[0], Argv: argv, Env: os.Environ(), Stdin: theirs, Stdout: os.Stdout, Stderr: os.Stderr}, rand.Text())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return cannotExecute
	}
	defer tree.End(0)
	// Either end is to notice when the program closes its own.
	_, _ = theirs.Close(), os.Stdout.Close()
	select {
	case exit := <-tree.Exited():
		return exit.Code
	case <-relay(os.Stdin, ours):
	}
	select {
	case exit := <-tree.Exited():
		return exit.Code
	case <-time.After(keepGrace):
		return 0
	}
}

// relay reads ahead, so that it sees the input end even if nothing reads the output.
func relay(input, output *os.File) (ended <-chan struct{}) {
	chunks, done := make(chan []byte, 1<<12), make(chan struct{})
	go func() {
		defer output.Close()
		for chunk := range chunks {
			_, _ = output.Write(chunk) // A program that takes no input is found out by its silence.
		}
	}()
	go func() {
		defer close(done)
		defer close(chunks)
		for buffer := make([]byte, 64<<10); ; {
			n, err := input.Read(buffer)
			if err != nil {
				return
			}
			chunks <- bytes.Clone(buffer[:n])
		}
	}()
	return done
}
