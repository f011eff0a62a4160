//go:build linux

// Command bench measures Gangway beside its peers, prints a Markdown table, and
// exits with 1 if a limit is missed. docs/performance.md gives the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// family is a group of rows that are measured together. Each has a file.
type family struct {
	name    string
	measure func(*lab) ([]row, error)
}

var families = []family{
	{"start", measureStart},
	{"read", measureRead},
	{"large", measureLargeFile},
	{"edit", measureEdit},
	{"filescale", measureFileScale},
	{"status", measureStatus},
	{"search", measureSearch},
	{"glob", measureGlob},
	{"treescale", measureTreeScale},
	{"command", measureCommand},
	{"tokens", measureTokens},
	{"flood", measureFlood},
	{"history", measureHistory},
	{"task", measureTask},
	{"inplace", measureInPlace},
	{"events", measureEvents},
	{"recording", measureRecording},
	{"dashboard", measureDashboard},
	{"http", measureHTTP},
	{"relay", measureRelay},
	{"fleet", measureFleet},
	{"browser", measureBrowser},
}

var errMissed = errors.New("a limit was missed")

func main() {
	if len(os.Args) > 1 && os.Args[1] == enteringFlag {
		fmt.Fprintln(os.Stderr, "bench: raising loopback:", enterNamespace(os.Args[2:]))
		os.Exit(2)
	}
	var names []string
	for _, f := range families {
		names = append(names, f.name)
	}
	picked := flag.String("rows", strings.Join(names, ","), "the families of rows to measure")
	rounds := flag.Int("rounds", 15, "samples per row; quick calls take 10 or 100 times as many")
	prepared := flag.String("prepared", "", "skip building and installing, and use what is in this `folder`")
	flag.Parse()

	var chosen []family
	for name := range strings.SplitSeq(*picked, ",") {
		at := slices.Index(names, name)
		if at < 0 || *rounds < 1 || flag.NArg() > 0 {
			flag.Usage()
			os.Exit(2)
		}
		chosen = append(chosen, families[at])
	}
	err := run(chosen, *prepared, *rounds)
	if exit, ok := err.(*exec.ExitError); ok { //nolint:errorlint // Only the offline run's own exit is unwrapped, and it has said why.
		os.Exit(exit.ExitCode())
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		if errors.Is(err, errMissed) {
			os.Exit(1)
		}
		os.Exit(2)
	}
}

func run(chosen []family, prepared string, rounds int) (err error) {
	if prepared == "" {
		if prepared, err = prepare(); err != nil {
			return err
		}
		offline := offlineCopy(append([]string{"-prepared", prepared}, os.Args[1:]...))
		if err = offline.Start(); err == nil {
			return offline.Wait()
		}
		fmt.Fprintf(os.Stderr, "bench: the peers keep their network, as there is no namespace to be had: %v\n", err)
	}
	l, err := newLab(prepared, rounds)
	if err != nil {
		return err
	}
	defer l.close()
	var rows []row
	for _, f := range chosen {
		fmt.Fprintln(os.Stderr, "measuring", f.name)
		measured, err := f.measure(l)
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		l.stopServers()
		rows = append(rows, measured...)
	}
	printTable(os.Stdout, rows)
	fmt.Printf("\n%s\n", l.describe())
	if slices.ContainsFunc(rows, row.missed) {
		return errMissed
	}
	return nil
}
