package job

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"time"

	"gangway/internal/fault"
)

// After a control request with writeAction, the supervisor sends an empty
// writeReply, the server a writeRequest, and the supervisor its writeReply.
// So no long message is read from a peer that has not shown the token.
const writeAction action = "write"

type writeRequest struct {
	Data []byte `json:"data"`
	End  bool   `json:"end"`
}

type writeReply struct {
	Refusal inputRefusal `json:"refusal,omitempty"`
}

func (s *supervisor) answerWrite(conn net.Conn) {
	var request writeRequest
	_ = conn.SetDeadline(time.Now().Add(controlPatience))
	reply(conn, writeReply{})
	if json.NewDecoder(io.LimitReader(conn, 2*MaxUnreadInput)).Decode(&request) == nil {
		reply(conn, writeReply{Refusal: s.input.accept(request.Data, request.End)})
	}
}

// Input says how a job can be fed. One whose manifest is gone cannot be.
func (e *Engine) Input(j Job) Input {
	if id := e.lastPlain.Load(); id != nil && *id == j.ID {
		return ""
	}
	m, err := e.spool(j.ID).manifest()
	if err != nil {
		return ""
	}
	return m.input()
}

// Write hands input to a job's supervisor, whole or not at all. end closes a
// standard input, and types the end of input on a terminal.
func (e *Engine) Write(ctx context.Context, j Job, data []byte, end bool) error {
	if j.Status.Final() {
		return endedBeforeWrite(j)
	}
	s := e.spool(j.ID)
	m, err := s.manifest()
	switch {
	case err != nil:
		return err
	case m.Work != nil:
		return fault.New(fault.Conflict, "takes_no_input", "Job %s is Gangway's own work on a task, and takes no input.", j.ID).
			WithHint("Steer or answer an agent with reply_to_task or respond_to_approval.")
	case m.input() == "":
		return fault.New(fault.Conflict, "takes_no_input", "Job %s was not started to take input.", j.ID).
			WithHint("Start the command with interactive or keep_stdin.")
	case len(data) > MaxUnreadInput:
		return fault.New(fault.LimitExceeded, "write_limit", "One write takes at most 1 MiB.").WithHint("Send it in parts, or put it in a file.")
	}
	ctx, stop := context.WithTimeout(ctx, controlPatience)
	defer stop()
	// A supervisor that has only just been started does not listen yet.
	for pause := time.Millisecond; ; pause = min(2*pause, longestRedial) {
		var answer writeReply
		sent, err := s.exchange(ctx, controlRequest{Token: m.ControlToken, Action: writeAction}, writeRequest{Data: data, End: end}, &answer, maxControlBytes)
		if err == nil {
			return answer.Refusal.fault()
		}
		if alive, _ := s.supervised(); !alive {
			if sent {
				return nil // The input may be what ended it.
			}
			return endedBeforeWrite(j)
		}
		if sent || ctx.Err() != nil {
			return unansweredWrite(j, sent, err)
		}
		time.Sleep(pause)
	}
}

func endedBeforeWrite(j Job) error {
	return fault.New(fault.Conflict, "job_ended", "Job %s has ended, and nothing was written.", j.ID).WithHint("Call read_job for its result.")
}

func unansweredWrite(j Job, sent bool, cause error) error {
	unanswered := fault.New(fault.Timeout, "supervisor_unresponsive", "The supervisor of job %s does not answer.", j.ID).WithCause(cause)
	if sent {
		return unanswered.WithHint("The input may have arrived: call read_job before you send it again.").WithRetry(false).AfterSideEffects()
	}
	return unanswered.WithHint("Nothing was written. Send it again, or stop the job with cancel_job.")
}

func (r inputRefusal) fault() error {
	switch r {
	case "":
		return nil
	case inputFull:
		return fault.New(fault.LimitExceeded, string(r), "The program has not read its earlier input, so nothing was written.").
			WithHint("See with read_job what it is doing, and send this again later.").WithRetry(true)
	case lineTooLong:
		return fault.New(fault.LimitExceeded, string(r), "The terminal would cut a line this long, so nothing was written.").
			WithHint("Send shorter lines, or start the command with keep_stdin instead.")
	default:
		return fault.New(fault.Conflict, string(inputClosed), "The job's standard input is closed, so nothing was written.").
			WithHint("Call read_job for its result.")
	}
}
