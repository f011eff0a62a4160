package job

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"gangway/internal/fault"
)

// A draft waits for a person, perhaps across a reboot, so it has no supervisor.
// What its caller sent beside the manifest lies in a file, and the job is a
// draft for as long as that is there. It is started or ended under the recovery lock.
const draftName = "draft.json"

const (
	maxDrafts = 64
	// maxDraftBytes leaves room for the largest request, in Base64.
	maxDraftBytes = 32 << 20
)

type draftFile struct {
	Version int    `json:"version"`
	ID      string `json:"job_id"`
	handover
}

// draft leaves out the inherited environment, which may hold the owner's secrets.
func (m manifest) draft() []byte {
	encoded, _ := json.Marshal(draftFile{formatVersion, m.ID, m.inputs(Step.ownEnv)}) // It holds only bytes and flags.
	return encoded
}

// loadDraft gives the steps and files of m what their caller sent.
func (s spool) loadDraft(m manifest) (encoded []byte, err error) {
	file, _, err := s.checked(draftName).Open()
	if err != nil {
		return nil, refusal(err)
	}
	defer file.Close()
	if encoded, err = io.ReadAll(io.LimitReader(file, maxDraftBytes)); err != nil {
		return nil, err
	}
	var draft draftFile
	if err := decodeVersioned(m.ID, encoded, &draft); err != nil {
		return nil, err
	}
	if err := m.restore(draft.handover); err != nil {
		return nil, damaged(err)
	}
	return encoded, nil
}

func (s spool) hasDraft() bool {
	_, err := os.Lstat(s.path(draftName))
	return err == nil
}

func (s spool) awaitsOwner(m manifest) bool { return time.Now().Before(m.ExpiresAt) && s.hasDraft() }

// checkDraftRoom also ends the drafts that have expired unseen.
func (e *Engine) checkDraftRoom(ctx context.Context) error {
	active, err := e.Active(ctx, nil)
	if drafts := slices.DeleteFunc(active, func(j Job) bool { return j.Status != Staged }); len(drafts) >= maxDrafts {
		return fault.New(fault.LimitExceeded, "too_many_drafts", "%d drafts wait for the owner, and no more are taken.", len(drafts)).
			WithHint("Cancel those that list_jobs shows as staged and nobody needs.")
	}
	return err
}

// whileDraft acts on a job if it is still a draft, and keeps it one meanwhile.
func (s spool) whileDraft(act func(manifest) error) (acted bool, err error) {
	unlock, err := lock(s.path(recoveryLockName))
	if err != nil {
		return false, unusableSpool(err)
	}
	defer unlock()
	m, err := s.manifest()
	if _, ended := s.outcome(); err != nil || ended == nil || !s.awaitsOwner(m) {
		return false, err
	}
	return true, act(m)
}

// StartDraft lets a staged job run, with the authority that staged it.
func (e *Engine) StartDraft(ctx context.Context, j Job) (_ Job, err error) {
	var started bool
	if j.Status == Staged {
		if started, err = e.spool(j.ID).whileDraft(e.launchDraft); err != nil {
			return j, err
		}
	}
	if started {
		e.Recorder.Emit(j.event("job.started", Queued), nil)
	}
	if j, err = e.Get(ctx, j.ID); err == nil && !started {
		err = fault.New(fault.Conflict, "not_staged", "Job %s is %s, and only a staged one can be started.", j.ID, j.Status).
			WithHint("To run its steps again, submit a new plan.")
	}
	return j, err
}

func (e *Engine) launchDraft(m manifest) error {
	s := e.spool(m.ID)
	draft, err := s.loadDraft(m)
	if err != nil {
		return err
	}
	staged, err := s.progress(m)
	if err != nil {
		return err
	}
	e.inherit(m, m.Steps)
	e.inherit(m, m.Finally)
	queued := staged
	if queued.Status = Queued; len(queued.WaitingFor) > 0 {
		queued.Reason = DependencyWait
	}
	lifeline, err := s.renewLifeline()
	if err != nil {
		return unusableSpool(err)
	}
	defer lifeline.Close()
	if err = errors.Join(s.markLive(), s.writeProgress(queued), s.spendDraft()); err != nil {
		err = unusableSpool(err)
	} else {
		err = e.launch(m, lifeline)
	}
	if err != nil {
		// Nothing ran, so it is a draft again.
		s.release()
		return errors.Join(err, s.writeProgress(staged), s.writeWhole(draftName, draft))
	}
	return nil
}

// spendDraft reaches the disk before any step runs, so that no power cut lets a draft be started twice.
func (s spool) spendDraft() error {
	if err := os.Remove(s.path(draftName)); err != nil {
		return err
	}
	if dir, err := os.Open(string(s)); err == nil {
		_, _ = dir.Sync(), dir.Close() // Windows cannot sync a folder.
	}
	return nil
}

// endDraft concludes a job that was never started, and so has nothing to clean up.
func (s spool) endDraft(m manifest, reason Reason) (Outcome, error) {
	progress, _ := s.progress(m) // What the manifest implies will do.
	outcome := m.concluded(Outcome{Status: Cancelled, Reason: reason, Sandbox: m.Sandbox}, progress)
	if reason == DraftExpired {
		outcome.FinishedAt = m.ExpiresAt
	}
	if err := s.writeOutcome(outcome); err != nil {
		return Outcome{}, unusableSpool(err)
	}
	s.release()
	return outcome, nil
}

// discardDraft does nothing to a job that is no draft any more.
func (s spool) discardDraft() error {
	_, err := s.whileDraft(func(m manifest) error {
		_, err := s.endDraft(m, "")
		return err
	})
	return err
}
