// Package compat_test holds the two promises of docs/compatibility.md as tests.
package compat_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

var update = flag.Bool("update", false, "add what is new to the snapshots, unless something is broken")

// surface is what programs may rely on: subjects, such as one argument of one tool, and their traits.
// The subject "a.b" is a part of "a".
type surface map[string]traits

// traits are JSON values. Under "accepts" stand the limits on what a caller sends, which may
// only loosen. A list called "includes" may grow. Any other trait must stay as it is.
type traits = map[string]any

const accepts, includes = "accepts", "includes"

// breaks lists what a program that was written against promised would trip over in current.
func breaks(promised, current surface) (found []string) {
	for _, subject := range slices.Sorted(maps.Keys(promised)) {
		was := promised[subject]
		now, exists := current[subject]
		if !exists {
			found = append(found, subject+" is gone")
			continue
		}
		for name, value := range was {
			if kept := name == accepts || reflect.DeepEqual(value, now[name]) || name == includes && covers(now[name], value); !kept {
				found = append(found, fmt.Sprintf("%s: %s was %v, and is %v", subject, name, value, now[name]))
			}
		}
		for name, limit := range limitsOf(now) {
			if before := limitsOf(was)[name]; !asLoose(name, limit, before) {
				found = append(found, fmt.Sprintf("%s: %s is narrowed from %v to %v", subject, name, before, limit))
			}
		}
	}
	for subject, now := range current {
		whole := subject[:max(0, strings.LastIndexByte(subject, '.'))]
		if promised[subject] == nil && promised[whole] != nil && limitsOf(now)["required"] == true {
			found = append(found, subject+" is new, and required")
		}
	}
	return found
}

func limitsOf(of traits) traits {
	limits, _ := of[accepts].(traits)
	return limits
}

// asLoose reports whether a limit lets through all that the one before it did.
func asLoose(name string, limit, before any) bool {
	now, isNumber := limit.(float64)
	was, wasNumber := before.(float64)
	switch {
	case before == nil:
		return false
	case name == "enum":
		return covers(limit, before)
	case isNumber && wasNumber && strings.HasPrefix(name, "min"):
		return now <= was
	case isNumber && wasNumber && strings.HasPrefix(name, "max"):
		return now >= was
	}
	return reflect.DeepEqual(limit, before)
}

func covers(list, members any) bool {
	all, _ := list.([]any)
	wanted, _ := members.([]any)
	return !slices.ContainsFunc(wanted, func(member any) bool { return !slices.Contains(all, member) })
}

// encode gives each subject a line, so that a diff shows exactly what was added.
func (s surface) encode() ([]byte, error) {
	var lines []string
	for _, subject := range slices.Sorted(maps.Keys(s)) {
		line, err := json.Marshal(surface{subject: s[subject]})
		if err != nil {
			return nil, err
		}
		lines = append(lines, string(line[1:len(line)-1]))
	}
	return []byte("{\n" + strings.Join(lines, ",\n") + "\n}\n"), nil
}

func readSnapshot(path string) (promised surface, err error) {
	encoded, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return promised, json.Unmarshal(encoded, &promised)
}

// hold checks a surface against its snapshot. It rewrites that only if nothing
// is broken, so the new one promises all that the old one did.
func hold(path string, observed surface, rewrite bool) error {
	promised, err := readSnapshot(path)
	if err != nil && (!rewrite || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	var current surface
	encoded, err := observed.encode()
	if err = errors.Join(err, json.Unmarshal(encoded, &current)); err != nil {
		return err
	}
	if found := breaks(promised, current); len(found) > 0 {
		return fmt.Errorf("%s is broken; see docs/compatibility.md:\n%s", path, strings.Join(found, "\n"))
	}
	if rewrite {
		return os.WriteFile(path, encoded, 0o644)
	}
	return nil
}

func snapshotPath(name string) string { return filepath.Join("testdata", name+".json") }

func keeps(t *testing.T, name string, observed surface) {
	t.Helper()
	harness.Check(t, hold(snapshotPath(name), observed, *update))
}
