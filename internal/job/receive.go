package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"time"

	"gangway/internal/confine"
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
	go func() { read <- s.awaitJob(decoder, coming) }()

	s.guard = expected.Policy.Guard(string(s.spool))
	s.guard.Prepare(treeName(s.spool.id(), 0), expected.Watched)
	_ = s.listen() // The job tries again.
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

func (s *supervisor) awaitJob(decoder *json.Decoder, coming chan<- struct{}) error {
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
			if s.manifest, err = s.spool.manifest(); err != nil {
				return err
			}
		default:
			return s.readJob(message)
		}
	}
}

// rehearse pays what the job would pay for doing things for the first time.
func (s *supervisor) rehearse(expected forecast) {
	s.guard.Rehearse()
	encoded, _ := json.Marshal(manifest{Policy: expected.Policy, Steps: []Step{{}}}) // Only the side effects count.
	_ = json.Unmarshal(encoded, &manifest{})
	encodeOutcome("", Outcome{FinishedAt: time.Now()})
	// So that the job meets no collection, and reuses memory that is mapped already.
	runtime.GC()
}
