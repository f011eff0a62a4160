//go:build hosts

package pdf

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"gangway/internal/fault"
	"gangway/internal/pdf/pdftest"
)

func TestLifeCycle(t *testing.T) {
	open := func(document string) File {
		info, err := os.Stat(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		return File{Name: "a.pdf", Info: info, Data: io.NewSectionReader(strings.NewReader(document), 0, int64(len(document)))}
	}
	never, always := func([]byte) bool { return false }, func([]byte) bool { return true }
	e := New(t.TempDir())
	e.timeLimit = 10 * time.Minute

	book := open(pdftest.Document(pdftest.Text("one"), pdftest.Text("two")))
	if got, err := e.Extract(t.Context(), book, 1, always); err != nil || got.Complete || string(got.Text) != "--- Page 1 of 2 ---\none\n" {
		t.Fatalf("it should stop once there is enough: %q, %v", got.Text, err)
	}

	e.timeLimit = 20 * time.Millisecond
	slow := open(pdftest.Document(strings.Repeat(pdftest.Text("many words")+"\n", 200_000)))
	if _, err := e.Extract(t.Context(), slow, 1, never); !fault.Is(err, fault.Timeout) || !e.engine.stopped() {
		t.Fatalf("a slow page should be interrupted: %v", err)
	}

	e.timeLimit, e.idleLimit = 10*time.Minute, time.Millisecond
	if got, err := e.Extract(t.Context(), book, 2, never); err != nil || !got.Complete || string(got.Text) != "--- Page 2 of 2 ---\ntwo\n" {
		t.Fatalf("it should work again after an interruption: %q, %v", got.Text, err)
	}
	for deadline, held := time.Now().Add(time.Minute), true; held; {
		if time.Now().After(deadline) {
			t.Fatal("it was not released when idle")
		}
		time.Sleep(100 * time.Millisecond)
		e.turn <- struct{}{}
		held = e.engine != nil || e.last != nil
		e.endTurn()
	}
}
