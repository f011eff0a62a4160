package worker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzAManifestIsReadOrItsDefectsNamed(f *testing.F) {
	examples, _ := filepath.Glob("../../examples/workers/*/manifest.yaml")
	for _, example := range examples {
		content, _ := os.ReadFile(example)
		f.Add(content)
	}
	f.Add([]byte(`{"schema":"engineering-cli-adapter/1","adapter":{"id":1}}`))
	f.Add([]byte("a: &a [*a]\n---\n"))
	path := filepath.Join(f.TempDir(), "manifest.yaml")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		manifest, defects := ReadManifest(path)
		if manifest == nil && len(defects) == 0 || len(defects) > maxDefects {
			t.Fatalf("%q has %d defects", content, len(defects))
		}
		for _, defect := range defects {
			if !strings.HasPrefix(defect, path) {
				t.Fatalf("%q names no file", defect)
			}
		}
	})
}
