//go:build unix

package job

import (
	"bytes"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"gangway/internal/confine"
	"gangway/internal/ident"
	"gangway/internal/platform/sandbox"
)

func TestASpareGoesByTheManifestWhateverItExpected(t *testing.T) {
	policyOf := func(read ...string) *confine.Policy {
		return &confine.Policy{Backend: sandbox.Backend{Kind: sandbox.Bubblewrap}, Read: read}
	}
	policies := []*confine.Policy{nil, policyOf("/usr"), policyOf("/usr", "/etc")}
	e := newEngine(t)
	for _, given := range policies {
		m, _ := Request{Steps: shellSteps(t, `,"policy":null`)}.records(e.limits, ident.Span{})
		m.Policy, m.Sandbox = given, given.Name()
		s := e.spool(m.ID)
		check(t, os.MkdirAll(string(s), 0o700))
		check(t, s.writeManifest(m, s.newBlank()))
		stored, err := s.manifest()
		check(t, err)
		for _, expected := range policies {
			read, err := forecast{Policy: expected}.manifestReader()(s)
			if check(t, err); !reflect.DeepEqual(read, stored) || expected == given && read.Policy != expected {
				t.Errorf("expecting %+v, it read %+v, not %+v", expected, read.Policy, given)
			}
		}
	}
}

func TestOnlyAWholeFarewellStandsInForTheSpool(t *testing.T) {
	s := spool(t.TempDir())
	check(t, s.writeOutcome(Outcome{Status: Failed, FinishedAt: time.Now()}))
	words := func(id, cause string) []byte {
		var said bytes.Buffer
		farewell{outcomeFile{formatVersion, id, Outcome{Status: Succeeded, Cause: cause, FinishedAt: time.Now()}}, true}.say(&said)
		return said.Bytes()
	}
	whole := words(s.id(), "")
	if last, err := s.farewell(whole); err != nil || last.Status != Succeeded || !last.Silent {
		t.Errorf("%+v %v", last, err)
	}
	for _, said := range [][]byte{{'\n'}, whole[:len(whole)/2], words("another", ""), words(s.id(), strings.Repeat("x", maxFarewellBytes))} {
		if last, err := s.farewell(said); err != nil || last.Status != Failed || last.Silent {
			t.Errorf("after %q: %+v %v", said, last, err)
		}
	}
}
