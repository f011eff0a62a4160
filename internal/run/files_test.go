package run

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"gangway/internal/agent"
	"gangway/internal/fault"
	"gangway/internal/plainjson"
	"gangway/internal/secret/mask"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRun(t *testing.T) (*Engine, Manifest, folder) {
	e, m := &Engine{StateDir: t.TempDir()}, Manifest{Ref: Ref{TaskID: "task", RunID: "run"}}
	f := e.folder(m.Ref)
	check(t, os.MkdirAll(string(f), 0o700))
	_, err := f.freeze(m)
	check(t, err)
	return e, m, f
}

func TestEventsOfSeveralWritersAndATornEnd(t *testing.T) {
	e, m, f := newRun(t)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for i := range 25 {
				if err := e.Note(m.Ref, "note", i); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	for _, name := range []string{eventsName, indexName} {
		file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_APPEND, 0)
		check(t, err)
		_, err = file.WriteString(`{"sch`)
		check(t, err)
		check(t, file.Close())
	}
	check(t, e.Note(m.Ref, "last", strings.Repeat("x", maxPayloadBytes)))
	page, err := e.Events(m.Ref, 0, 1000, 1<<20)
	if check(t, err); len(page.Events) != 101 || page.More || string(page.Events[100].Payload) != `{"truncated":true}` {
		t.Fatalf("%+v", page)
	}
	if page, err = e.Events(m.Ref, 50, 10, 1); err != nil || len(page.Events) != 1 || page.Next != 51 || !page.More {
		t.Fatalf("%+v, %v", page, err)
	}
}

func TestResultPagesJoinExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	characters := []rune("aé€😀\x00\r\n\u2028")
	for range 30 {
		var text []rune
		for range random.IntN(30) {
			text = append(text, characters[random.IntN(len(characters))])
		}
		e, m, f := newRun(t)
		var ended ending
		var err error
		ended.Result, ended.Text, err = f.storeResult(string(text))
		check(t, err)
		check(t, writeRecord(f.path(outcomeName), ended, false))
		got := ""
		for page := (ResultPage{}); !page.EOF; got += page.Text {
			limit := 1 + random.IntN(8)
			page, err = e.Result(m.Ref, page.Next, limit)
			if check(t, err); !utf8.ValidString(page.Text) || len(page.Text) > limit && utf8.RuneCountInString(page.Text) > 1 || page.Text == "" && !page.EOF {
				t.Fatalf("%q is a page of %d bytes", page.Text, limit)
			}
		}
		if got != string(text) {
			t.Fatalf("%q came of %q", got, string(text))
		}
	}
}

func TestFilesOfANewerFormatAreRefused(t *testing.T) {
	e, m, f := newRun(t)
	check(t, os.WriteFile(f.path(outcomeName), []byte(`{"version":2,"record":{"status":"completed"}}`), 0o600))
	if _, err := e.State(t.Context(), m.Ref); err == nil || fault.From(err).Details.Reason != "run_too_new" {
		t.Fatal(err)
	}
}

func TestScrubber(t *testing.T) {
	home := filepath.ToSlash(t.TempDir())
	s := NewScrubber(home+"/tree", []string{home, "", "/"}, mask.Secret{Name: "KEY", Value: []byte("s3cr3t-value")})
	for text, want := range map[string]string{
		"cd %[1]s/tree && cat %[1]s/tree/a.go": "cd <workdir> && cat a.go",
		"It is in %s/tree.":                    "It is in <workdir>.",
		"%[1]s/tree.old %[1]s/trees":           "<outside-workdir>/tree.old <outside-workdir>/trees",
		"'%s' s3cr3t-value /etc":               "'<outside-workdir>' [resource:KEY] /etc",
	} {
		if got := s.Text(fmt.Sprintf(text, home)); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestClaimsOfAnyShapeAreCutToFit(t *testing.T) {
	many := map[string]any{}
	for i := range 5000 {
		many[fmt.Sprint(i)] = []string{"\x01\x01\x01"}
	}
	for _, claims := range []agent.Claims{
		{Summary: strings.Repeat("\x01é", 1<<18)},
		{ChangedFiles: strings.Fields(strings.Repeat("a ", 50_000))},
		{Git: many},
		{Git: map[string]any{strings.Repeat("k", 1<<20): 1}},
	} {
		claims.Outcome = agent.OutcomeCompleted
		got, cut := scrubbed(NewScrubber("", nil), claims, maxClaimsBytes)
		if encoded, _ := plainjson.Marshal(got); !cut || len(encoded) > maxClaimsBytes || got.Outcome != claims.Outcome {
			t.Errorf("%d bytes: %.200s", len(encoded), encoded)
		}
	}
}
