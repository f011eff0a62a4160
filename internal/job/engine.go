package job

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"gangway/internal/confine"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/store"
	"gangway/internal/telemetry"
)

// MaxLabelRunes is where a label is cut.
const MaxLabelRunes = 200

// Engine is one process's way to all the jobs of a state directory. It checks
// no authority: its callers compare [Job.Authority] with their own.
type Engine struct {
	// Confiner must be set before a job below the full profile is started.
	Confiner *confine.Confiner
	Recorder *telemetry.Recorder

	dir    string
	ledger *store.Ledger
	log    *slog.Logger
	// executable is where this binary was when the process started.
	executable string
	limits     Limits

	mu sync.Mutex
	// children are the jobs whose supervisor this process started.
	children  map[string]*child
	settleDue bool
	settledAt time.Time

	// lastPlain is the id of the latest job that takes no input, so that its reply need not read the manifest.
	lastPlain atomic.Pointer[string]

	spares   spares
	settling sync.WaitGroup
	closing  chan struct{}
	pruning  sync.Mutex
	// recording is shared by those who take an outcome into the ledger, so that Close can wait for them.
	recording sync.RWMutex
}

// Limits are frozen into each job when it is accepted.
type Limits struct {
	// Plans and Commands are how many of each kind run at once.
	Plans, Commands int
	// CommandSlotSeconds, if set, is when a command stops counting, so that servers and terminals starve no other.
	CommandSlotSeconds int
	DraftSeconds       int
}

// New returns the engine of a state directory.
func New(stateDir string, ledger *store.Ledger, limits Limits, log *slog.Logger) *Engine {
	executable, _ := os.Executable() // Without one, starting a job asks for a restart.
	return &Engine{
		dir: filepath.Join(stateDir, "jobs"), ledger: ledger, log: log,
		executable: executable, limits: limits, children: map[string]*child{}, closing: make(chan struct{}),
	}
}

// Close waits for housekeeping that is under way. Jobs go on.
func (e *Engine) Close() {
	close(e.closing)
	e.spares.close()
	e.recording.Lock()
	defer e.recording.Unlock()
	e.settling.Wait()
	e.pruning.Lock()
	defer e.pruning.Unlock()
}

func (e *Engine) spool(id string) spool { return spool(filepath.Join(e.dir, id)) }

// Request asks for a job.
type Request struct {
	CallID    string
	TaskID    string
	Authority policy.Authority
	Label     string
	// ID, if set, comes from [NewID].
	ID string
	// Steps must not be empty, unless Work takes their place.
	Steps []Step
	Work  *Work
	// Key, if set, makes the job run once for this authority. A repeat must
	// have the same Arguments, of which only a hash is kept.
	Key       string
	Arguments []byte
	// Announced says that [Engine.Announce] was called after this request's call had come.
	Announced bool

	// Plan gives the job placeholders, a result for each step, and all that follows.
	Plan    bool
	Finally []Step
	Files   []File
	// DependsOn must all be jobs whose authority Covers accepts.
	DependsOn []string
	Covers    func(policy.Authority) bool
	// Stage makes a draft, which runs nothing until [Engine.StartDraft].
	Stage bool
}

// Start accepts a job and hands it to a supervisor. For a key that was used
// before, it returns that job and started is false.
func (e *Engine) Start(ctx context.Context, request Request) (j Job, started bool, err error) {
	if err := ctx.Err(); err != nil {
		return Job{}, false, err
	}
	ctx = context.WithoutCancel(ctx)
	m, row := request.records(e.limits, telemetry.SpanFrom(ctx).Child())
	takesSpare := m.isCommand() && request.ID == ""
	if takesSpare && !request.Announced {
		e.Announce()
	}
	// Before any check, because the first run may have removed what it needed to start.
	if j, err := e.earlier(ctx, row); !errors.Is(err, store.ErrNotFound) {
		return j, false, err
	}
	var draft []byte
	if request.Stage {
		// Before the owner's variables join the steps' own.
		draft = m.draft()
	}
	if err := e.confine(ctx, &m); err != nil {
		return Job{}, false, err
	}
	if err := e.check(ctx, m); err != nil {
		return Job{}, false, err
	}
	dependencies, err := e.dependencies(ctx, request)
	if err != nil {
		return Job{}, false, err
	}

	var ready *spare
	if takesSpare {
		ready = e.takeSpare()
	}
	if ready != nil {
		m.ID, row.ID = ready.spool.id(), ready.spool.id()
	}
	s := e.spool(m.ID)
	defer func() {
		if !started {
			if ready != nil {
				ready.dismiss()
			}
			m.queue(e.dir).leave(m.ID)
			s.release()
			_ = s.remove() // Retention sweeps up what this leaves.
		}
	}()
	// The lifeline comes before the row, so that nobody takes the job for dead. A spare holds its own.
	var lifeline *os.File
	if ready == nil {
		if lifeline, err = s.create(); err != nil {
			return Job{}, false, unusableSpool(err)
		}
		defer lifeline.Close()
	}
	m.Prints = m.variablePrints()
	progress, err := e.writeDown(m, ready, dependencies, draft)
	if err != nil {
		return Job{}, false, unusableSpool(err)
	}
	added, err := e.ledger.AddJob(ctx, row)
	if err != nil {
		return Job{}, false, err
	}
	if !added {
		j, err := e.earlier(ctx, row)
		return j, false, err
	}
	j = jobOf(row)
	j.Outcome = progress
	e.emitAccepted(j, request.maskedLabel())
	if request.Stage {
		return j, true, nil
	}
	// After the row, so that no clean-up is ever run for a job that was not accepted.
	if err = s.markLive(); err != nil {
		err = unusableSpool(err)
	} else if ready != nil {
		e.handOver(m, ready.Detached)
	} else {
		err = e.launch(m, lifeline)
	}
	if err != nil {
		j.Outcome = Outcome{Status: Failed, Reason: StartFailed, FinishedAt: time.Now()}
		e.emitFinished(j)
		// Nothing ran, so the key is free for another try.
		return Job{}, false, errors.Join(err, e.ledger.DropJobs(ctx, m.ID))
	}
	return j, true, nil
}

func (r Request) records(limits Limits, span telemetry.Span) (manifest, store.Job) {
	m := manifest{
		Version: formatVersion, ID: cmp.Or(r.ID, NewID()), Label: fmt.Sprintf("%.*s", MaxLabelRunes, r.maskedLabel()), Authority: r.Authority,
		CreatedAt: time.Now().Truncate(time.Millisecond), Sandbox: NoSandbox, ControlToken: rand.Text(), Steps: r.Steps,
		Slots: limits.Commands, SlotSeconds: limits.CommandSlotSeconds, Span: span, TaskID: r.TaskID,
	}
	if r.Plan {
		m.Plan, m.Finally, m.Files, m.DependsOn = true, r.Finally, r.Files, r.DependsOn
		m.Slots, m.SlotSeconds = limits.Plans, 0
	}
	if r.Work != nil {
		m.Version, m.Work, m.Sandbox = workVersion, r.Work, r.Work.sandbox()
		m.Slots, m.SlotSeconds = cmp.Or(r.Work.Slots, maxLiveForPlans), 0
	}
	if r.Stage {
		m.ExpiresAt = m.CreatedAt.Add(time.Duration(limits.DraftSeconds) * time.Second)
	}
	row := m.row()
	row.CallID, row.Shell = r.CallID, shellOf(m.allSteps())
	if r.Key != "" {
		// Keyed, so that the ledger alone is no help in guessing a secret among the arguments.
		digest := func(message []byte) string {
			mac := hmac.New(sha256.New, []byte(r.Key))
			mac.Write(message)
			return hex.EncodeToString(mac.Sum(nil))
		}
		row.KeyHash, row.RequestHash = digest(nil), digest(r.Arguments)
	}
	return m, row
}

func (m manifest) row() store.Job {
	return store.Job{ID: m.ID, Authority: m.Authority, Label: m.Label, CreatedAt: m.CreatedAt, Status: string(Running), Plan: m.Plan, Span: m.Span, TaskID: m.TaskID}
}

func jobOf(row store.Job) Job {
	return Job{
		ID: row.ID, CallID: row.CallID, Label: row.Label, Authority: row.Authority, CreatedAt: row.CreatedAt, Plan: row.Plan, delivered: row.Delivered,
		Span: row.Span, TaskID: row.TaskID, ShellName: row.Shell,
	}
}

// earlier returns the job that already holds a row's key, or store.ErrNotFound.
func (e *Engine) earlier(ctx context.Context, row store.Job) (Job, error) {
	if row.KeyHash == "" {
		return Job{}, store.ErrNotFound
	}
	holder, err := e.ledger.JobByKey(ctx, row.KeyHash, row.Authority)
	if err != nil {
		return Job{}, err
	}
	if holder.RequestHash != row.RequestHash {
		return Job{}, fault.New(fault.Conflict, "idempotency_key_reused", "That idempotency_key started %s, with other arguments.", holder.ID).
			WithHint("Read that job with read_job, or send a new key for a new command.")
	}
	return e.observe(ctx, holder)
}

func unusableSpool(err error) error {
	if coded := fault.From(err); coded.Code == fault.LimitExceeded {
		return coded
	}
	return fault.New(fault.Unavailable, "spool_unavailable", "The job's files cannot be written in Gangway's state directory: %v.", pathless(err)).
		WithHint("Ask the owner to run `gangway doctor`.").WithRetry(false).WithCause(err)
}
