package harness

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// AddResource has Gangway keep a value under a name.
func (m *Machine) AddResource(name, value string, flags ...string) {
	m.T.Helper()
	add := m.Command(Binary(m.T), append([]string{"resource", "add", name}, flags...)...)
	add.Stdin = strings.NewReader(value)
	if out := m.Finish(add); out.Exit != 0 {
		m.T.Fatal(out.Stderr)
	}
}

// ExpectNotStored fails the test if any file of the state directory holds the text.
func (m *Machine) ExpectNotStored(text string) {
	m.T.Helper()
	Check(m.T, filepath.WalkDir(m.State, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(path); strings.Contains(string(content), text) {
				m.T.Errorf("%s holds %q", path, text)
			}
		}
		return nil
	}))
}
