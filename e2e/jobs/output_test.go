//go:build hosts && unix

package jobs

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestSplitCharacter(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	id := start(s, `printf 'a\342\202'; `+untilGo+`; printf '\254b'`)
	var first result
	harness.Eventually(t, "there is output", func() bool {
		first = peek(s, id)
		return first.Stdout != ""
	})
	if expect(t, first, "running", "a"); first.Truncated {
		t.Fatalf("%+v", first)
	}
	m.Write("go", "")
	expect(t, call(s, "read_job", args{"job_id": id, "stdout_offset": first.StdoutOffset}), "succeeded", "€b")
	expect(t, read(s, id), "succeeded", "a€b")
	expect(t, run(s, `printf 'caf\351 \342\202'`), "succeeded", "caf\ufffd \ufffd\ufffd")
}

func TestLongOutputShowsItsEndsAndPagesExactly(t *testing.T) {
	m := newMachine(t)
	var text strings.Builder
	for line := range 20_000 {
		fmt.Fprintf(&text, "%d \"é€😀\"\x01\n", line)
	}
	whole := text.String()
	m.Write("text", whole)
	s := m.Start()
	j := run(s, "cat text; echo problem >&2")
	from, to := j.StdoutOmitted[0], j.StdoutOmitted[1]
	expect(t, j, "succeeded", fmt.Sprintf("%s\n[%d bytes omitted: read_job with stdout_offset=%d]\n%s", whole[:from], to-from, from, whole[to:]))
	if !j.Truncated || from == 0 || to == j.StdoutBytes || j.StdoutBytes != int64(len(whole)) || j.StdoutOffset != j.StdoutBytes || j.Stderr != "problem\n" {
		t.Fatalf("%.300v", j)
	}
	got := whole[:from]
	for j.StdoutOffset = from; j.Truncated; got += j.Stdout {
		j = call(s, "read_job", args{"job_id": j.JobID, "stdout_offset": j.StdoutOffset, "stderr_offset": j.StderrOffset})
	}
	if got != whole {
		t.Fatal("the pages do not add up to the output")
	}
	s.Fails("read_job", args{"job_id": j.JobID, "stdout_offset": len(whole) + 1}, "invalid_request/offset_out_of_range")
	if j := run(s, "head -c 300000 /dev/zero; cat text >&2"); j.Stdout == "" || !strings.HasSuffix(j.Stderr, whole[len(whole)-100:]) {
		t.Fatal("one stream crowded out the other")
	}
}

func storedBytes(m *harness.Machine, id string) (total int64) {
	entries, err := os.ReadDir(spoolFile(m, id, ""))
	harness.Check(m.T, err)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), "std") {
			total += info.Size()
		}
	}
	return total
}

// flood runs `yes` until enough says so, and checks on everything else meanwhile.
func flood(t *testing.T, enough func(written int64) bool) {
	m := newMachine(t)
	s := m.Start()
	id := start(s, "echo first; echo aside >&2; yes")
	for written := int64(0); !enough(written); {
		expect(t, run(s, "echo other"), "succeeded", "other\n")
		written = peek(s, id).StdoutOffset
		// The files change while they are added up, by one segment at most.
		if stored := storedBytes(m, id); stored > 66<<20 {
			t.Fatalf("%d bytes are stored", stored)
		}
	}
	// A reader that is behind does not wait for the end.
	if j := call(s, "read_job", args{"job_id": id, "stdout_offset": 0}); j.Status != "running" || !j.Truncated {
		t.Fatalf("%.300v", j)
	}
	call(s, "cancel_job", args{"job_id": id})
	j := read(s, id)
	if j.Status != "cancelled" || !strings.HasPrefix(j.Stdout, "first\ny\n") || !strings.HasSuffix(j.Stdout, "y\ny\n") || j.Stderr != "aside\n" {
		t.Fatalf("%.300v", j)
	}
	if stored := storedBytes(m, id); stored > 64<<20 || stored < 60<<20 {
		t.Fatalf("%d bytes are stored", stored)
	}
	const head = 8 << 20
	edge := call(s, "read_job", args{"job_id": id, "stdout_offset": head - 4})
	past := call(s, "read_job", args{"job_id": id, "stdout_offset": edge.StdoutOffset})
	tail := j.StdoutBytes - (storedBytes(m, id) - head - int64(len(j.Stderr)))
	if edge.Stdout != "y\ny\n" || !slices.Equal(past.StdoutOmitted, []int64{head, tail}) || past.StdoutOffset != tail+int64(len(past.Stdout)) {
		t.Fatalf("%.300v\n%.300v", edge, past)
	}
}

func TestFlood(t *testing.T) {
	flood(t, func(written int64) bool { return written > 100<<20 })
}
