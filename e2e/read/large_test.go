package read

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestLargeFiles(t *testing.T) {
	harness.Slow(t)
	m := harness.NewMachine(t)
	line := func(n int) string { return fmt.Sprintf("%d %s\n", n, strings.Repeat("x", n*7919%207)) }
	var uneven strings.Builder
	for n := 1; n <= 300_000; n++ {
		uneven.WriteString(line(n))
	}
	m.Write("uneven", uneven.String())
	m.Write("one-line", strings.Repeat("é", 25<<20)+"\nend\n")
	// Sparse in the middle, so that it costs the test no disk.
	m.Write("log", strings.Repeat("head\n", 2000))
	log, err := os.OpenFile(m.Path("log"), os.O_WRONLY, 0)
	harness.Check(t, err)
	_, err = log.WriteAt([]byte("\na\nb\nc\n"), 500<<20)
	harness.Check(t, err)
	harness.Check(t, log.Close())
	s := m.Start()

	reply := s.OK("read_file", args{"path": "uneven", "start_line": 200_000, "end_line": 200_001, "line_numbers": true})
	expect(t, "line 200,000", reply.Text, "200000\t"+line(200_000)+"200001\t"+line(200_001))
	expect(t, "total_lines", reply.Fields["total_lines"], any(300_000.0))
	expect(t, "sha256", reply.Field("sha256"), digest(uneven.String()))

	reply = s.OK("read_file", args{"path": "log", "tail_lines": 2})
	expect(t, "the tail", reply.Text, "b\nc\n")
	expect(t, "no hash above 64 MiB", reply.Field("sha256"), "")
	expect(t, "the numbered tail", s.OK("read_file", args{"path": "log", "tail_lines": 1, "line_numbers": true}).Text, "2004\tc\n")

	reply = s.OK("read_file", args{"path": "one-line", "end_line": 1, "max_bytes": 1001})
	expect(t, "a long line", reply.Text, strings.Repeat("é", 500))
	expect(t, "next", fmt.Sprint(reply.Fields["next"]), "map[offset_bytes:1000 start_line:1]")
	expect(t, "after a long line", s.OK("read_file", args{"path": "one-line", "start_line": 2}).Text, "end\n")
}
