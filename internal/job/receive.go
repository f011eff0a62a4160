package job

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"time"

	"gangway/internal/confine"
	"gangway/internal/platform/stack"
)

// forecast is what a spare is sent first. It grants nothing: the manifest alone does.
type forecast struct {
	Policy *confine.Policy `json:"policy"`
	// Watched says that the spare has inherited the files of a [confine.Lookout].
	Watched bool `json:"watched,omitempty"`
}

// receive waits for the job, and reads it. A spare prepares meanwhile.
func (s *supervisor) receive(ctx context.Context, input io.Reader) error {
	decoder := json.NewDecoder(input)
	first, err := nextMessage(decoder)
	if err != nil {
		return err
	}
	if first.Forecast == nil {
		return s.readJob(first)
	}
	if err = s.standBy(ctx, *first.Forecast, decoder); err == nil {
		return nil
	}
	// A server that has gone cannot tidy up. With a manifest, the job may have been accepted.
	if _, absent := os.Lstat(s.spool.path(manifestName)); errors.Is(absent, fs.ErrNotExist) {
		_ = s.spool.remove() // Retention sweeps up what this leaves.
	}
	return err
}

func nextMessage(decoder *json.Decoder) (message handover, err error) {
	if err := decoder.Decode(&message); err != nil {
		return message, fmt.Errorf("the server did not hand over the job: %w", err)
	}
	return message, nil
}

func (s *supervisor) readJob(inputs handover) (err error) {
	if s.manifest.ID == "" {
		if s.manifest, err = s.spool.manifest(); err != nil {
			return err
		}
	}
	if s.progress, err = s.spool.progress(s.manifest); err != nil {
		return err
	}
	if s.progress.Status == Staged {
		return errors.New("the owner has not started this draft")
	}
	return s.manifest.restore(inputs)
}

// standBy is the life of a spare until its job has come.
func (s *supervisor) standBy(ctx context.Context, expected forecast, decoder *json.Decoder) error {
	// Calls that are announced together share one preview, which begins after the last.
	coming, read := make(chan struct{}, 1), make(chan error, 1)
	go func() { read <- s.awaitJob(decoder, expected, coming) }()

	s.guard = expected.Policy.Guard(string(s.spool))
	s.guard.Prepare(treeName(s.spool.id(), 0), expected.Watched)
	_ = s.listen() // The job tries again.
	s.outcome = s.spool.newBlank()
	for idle := time.After(hurriedGap); ; {
		select {
		case <-idle:
			s.rehearse(expected)
		case <-coming:
			idle = nil
			s.guard.Preview()
		case err := <-read:
			if err == nil && len(coming) > 0 {
				s.guard.Preview() // An earlier one may be older than this job's call.
			}
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *supervisor) awaitJob(decoder *json.Decoder, expected forecast, coming chan<- struct{}) error {
	stack.Reserve()
	readManifest := expected.manifestReader()
	for {
		message, err := nextMessage(decoder)
		switch {
		case err != nil:
			return err
		case message.Coming:
			select {
			case coming <- struct{}{}:
			default:
			}
		case message.Written:
			if s.manifest, err = readManifest(s.spool); err != nil {
				return err
			}
		default:
			return s.readJob(message)
		}
	}
}

// manifestReader gives [spool.manifest], which skips decoding a policy that is, byte for byte, the expected one.
func (f forecast) manifestReader() func(spool) (manifest, error) {
	policy, _ := json.Marshal(f.Policy) // It has just been decoded.
	// No string can hold this, as its quotes would be escaped.
	member := slices.Concat([]byte(`,"policy":`), policy)
	return func(s spool) (manifest, error) {
		encoded, _ := s.readRecord(manifestName) // The usual way meets the error again.
		before, after, same := bytes.Cut(encoded, member)
		var m manifest
		if same && json.Unmarshal(slices.Concat(before, after), &m) == nil && m.Policy == nil && m.isCommand() {
			if m.Policy = f.Policy; m.Version == m.format() && m.ID == s.id() && m.complete() {
				return m, nil
			}
		}
		return s.manifest()
	}
}

// rehearse pays what the job would pay for doing things for the first time.
func (s *supervisor) rehearse(expected forecast) {
	s.guard.Rehearse()
	encoded, _ := json.Marshal(manifest{Policy: expected.Policy, Steps: []Step{{}}}) // Only the side effects count.
	_ = json.Unmarshal(encoded, &manifest{})
	encodeOutcome("", Outcome{FinishedAt: time.Now()})
	farewell{}.say(io.Discard)
	_, _ = s.spool.readRecord(lifelineName)
	// So that the job meets no collection, and reuses memory that is mapped already.
	runtime.GC()
	stack.Reserve() // The collection has shrunk it.
}
