package filelock

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"
)

func TestOneHolderAtATime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	expectHeld := func(want bool) {
		t.Helper()
		if held, err := Held(path); held != want || err != nil {
			t.Fatalf("held %v, %v", held, err)
		}
	}
	expectHeld(false)
	release, err := Take(t.Context(), path, 0)
	if err != nil {
		t.Fatal(err)
	}
	expectHeld(true)
	refused, err := Take(t.Context(), path, 5*time.Millisecond)
	if refused(); !errors.Is(err, ErrBusy) {
		t.Fatalf("a second taker got %v", err)
	}
	expectHeld(true)
	brief, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	if _, err := Take(brief, path, Forever); !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, ErrBusy) {
		t.Fatalf("a taker whose context ended got %v", err)
	}
	time.AfterFunc(5*time.Millisecond, release)
	next, err := Take(t.Context(), path, Forever)
	if err != nil {
		t.Fatal(err)
	}
	next()
	expectHeld(false)
}

func TestOnlyARegularFileIsALock(t *testing.T) {
	if _, err := Take(t.Context(), t.TempDir(), 0); !errors.Is(err, ErrNotRegular) {
		t.Fatalf("a folder gave %v", err)
	}
}
