package task

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"gangway/internal/config"
	"gangway/internal/store"
)

func TestPruningOutlastsItsCaller(t *testing.T) {
	var log strings.Builder
	state := t.TempDir()
	e := Engine{Settings: &config.Settings{}, Ledger: store.New(state), Log: slog.New(slog.NewTextHandler(&log, nil))}
	defer e.Ledger.Close()
	e.Settings.StateDir = state
	ctx, leave := context.WithCancel(t.Context())
	if _, err := e.stored(ctx); err != nil {
		t.Fatal(err)
	}
	leave()
	if _, err := e.stored(ctx); err == nil {
		t.Fatal("the ledger answers a caller who has left")
	}
	if e.pruneIfDue(ctx); log.Len() > 0 {
		t.Error(log.String())
	}
}
