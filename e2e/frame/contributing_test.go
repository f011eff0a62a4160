package frame_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// TestTheExampleToolWorks follows CONTRIBUTING.md to the letter, in an overlay of the checkout.
func TestTheExampleToolWorks(t *testing.T) {
	const folder = "internal/tools/files/"
	guide := readSource(t, "CONTRIBUTING.md")
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(guide, -1)
	if len(blocks) != 3 || !strings.Contains(guide, folder+"file_size.go") || !strings.Contains(guide, folder+"files.go") {
		t.Fatal("CONTRIBUTING.md must show a file, a line of registration and a test")
	}
	const list = "return []*tool.Tool{\n"
	m, overlay := harness.NewMachine(t), map[string]string{}
	for name, source := range map[string]string{
		folder + "file_size.go": blocks[0][1],
		folder + "files.go":     strings.Replace(readSource(t, folder+"files.go"), list, list+blocks[1][1], 1),
	} {
		m.Write("../overlay/"+name, source)
		overlay[name] = m.Path("../overlay/" + name)
	}
	m.Write("../overlay.json", string(encode(t, args{"Replace": overlay})))
	binary := filepath.Join(m.Dir, filepath.Base(harness.Binary(t)))
	// Without debugging data, linking takes half as long.
	build := exec.Command("go", "build", "-overlay", m.Path("../overlay.json"), "-ldflags=-s -w", "-o", binary, "./cmd/gangway")
	build.Dir, build.Env = harness.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	s := m.Connect(m.Command(binary, "stdio"))
	m.Write("notes.txt", "hello")
	s.Fails("file_size", harness.Args{"path": ".env"}, "policy_denied/denied_path")
	if reply := s.OK("file_size", harness.Args{"path": "notes.txt"}); reply.JSON != `{"path":"notes.txt","bytes":5}` {
		t.Error(reply.JSON)
	}
	if !strings.Contains(readSource(t, "e2e/frame/contributing_test.go"), strings.TrimSuffix(strings.ReplaceAll(blocks[2][1], "\n", "\n\t"), "\t")) {
		t.Error("the test in CONTRIBUTING.md is not the one above")
	}
	s.Fails("file_size", nil, "invalid_request/missing_argument")
	checkDeclarations(m, binary)
}
