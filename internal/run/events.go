package run

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"gangway/internal/fault"
	"gangway/internal/plainjson"
)

// The log is a file of JSON lines, and an index with the offset at which each
// line ends. An event exists once the index has it, so a crash leaves no half
// of one, and a read seeks straight to its page.

// The limits of a run's events.
const (
	// MaxEvents and MaxEventLogBytes end a worker that floods. Gangway's own last events come on top.
	MaxEvents        = 50_000
	MaxEventLogBytes = 64 << 20
	// MaxEventsPerPage bounds a page, beside its bytes.
	MaxEventsPerPage = 500
	// maxPayloadBytes lets any one event fit in a reply.
	maxPayloadBytes = 48 << 10
)

const (
	eventSchema = 1
	indexEntry  = 8
)

// Event is one thing that happened in a run. Ids count from 1 with no gaps.
type Event struct {
	SchemaVersion int             `json:"schema_version"`
	ID            int64           `json:"event_id"`
	TaskID        string          `json:"task_id"`
	CorrelationID string          `json:"correlation_id,omitempty"`
	Type          string          `json:"event_type"`
	Payload       json.RawMessage `json:"payload"`
	CreatedAt     time.Time       `json:"created_at"`
}

// EventPage is a stretch of a run's events.
type EventPage struct {
	Events []Event
	// Next is the cursor for the next page, and More says that it has events already.
	Next int64
	More bool
}

// eventLog appends to a run's events. Several processes may have one.
type eventLog struct {
	folder              folder
	taskID, correlation string
	mu                  sync.Mutex
}

func (m Manifest) eventLog(f folder) *eventLog {
	return &eventLog{folder: f, taskID: m.TaskID, correlation: m.CorrelationID}
}

// append reports whether the log is now at its limits.
func (l *eventLog) append(kind string, payload any) (full bool, err error) {
	encoded, err := plainjson.Marshal(payload)
	if err != nil {
		return false, err
	}
	if len(encoded) > maxPayloadBytes {
		encoded = []byte(`{"truncated":true}`)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	unlock, err := l.folder.lock("events.lock")
	if err != nil {
		return false, err
	}
	defer unlock()
	files, err := l.folder.openEvents(os.O_RDWR | os.O_CREATE)
	if err != nil {
		return false, err
	}
	defer files.close()
	end, err := files.endOf(files.count)
	if err != nil {
		return false, err
	}
	line, err := plainjson.Marshal(Event{eventSchema, files.count + 1, l.taskID, l.correlation, kind, encoded, time.Now().UTC().Truncate(time.Millisecond)})
	if err != nil {
		return false, err
	}
	if _, err := files.lines.WriteAt(append(line, '\n'), end); err != nil {
		return false, err
	}
	end += int64(len(line)) + 1
	_, err = files.index.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(end)), files.count*indexEntry)
	return files.count+1 >= MaxEvents || end >= MaxEventLogBytes, err
}

type eventFiles struct {
	lines, index *os.File
	count        int64
}

func (f folder) openEvents(flags int) (files eventFiles, err error) {
	if files.lines, err = os.OpenFile(f.path(eventsName), flags, 0o600); err != nil {
		return files, err
	}
	if files.index, err = os.OpenFile(f.path(indexName), flags, 0o600); err == nil {
		files.count, err = files.index.Seek(0, io.SeekEnd)
		files.count /= indexEntry
	}
	if err != nil {
		files.close()
	}
	return files, err
}

func (f eventFiles) close() { _, _ = f.lines.Close(), f.index.Close() }

func (f eventFiles) endOf(id int64) (int64, error) {
	var entry [indexEntry]byte
	if id == 0 {
		return 0, nil
	}
	_, err := f.index.ReadAt(entry[:], (id-1)*indexEntry)
	return int64(binary.BigEndian.Uint64(entry[:])), err
}

// Events returns up to limit events after the one with that id, in at most
// maxBytes of JSON. If there is any, it returns at least one.
func (e *Engine) Events(ref Ref, after int64, limit, maxBytes int) (EventPage, error) {
	page := EventPage{Events: []Event{}, Next: after}
	files, err := e.folder(ref).openEvents(os.O_RDONLY)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return page, damaged(err)
	}
	defer files.close()
	if after < 0 || after > files.count {
		return page, fault.New(fault.InvalidRequest, "invalid_event_cursor", "The run has %d events, so none comes after %d.", files.count, after).
			WithHint("Each run counts its events from 1: read from 0, or from the cursor of the last page.")
	}
	if after == files.count {
		return page, nil
	}
	start, err := files.endOf(after)
	if err != nil {
		return page, damaged(err)
	}
	lines := bufio.NewScanner(io.NewSectionReader(files.lines, start, 2*MaxEventLogBytes))
	for last := min(files.count, after+int64(min(max(limit, 1), MaxEventsPerPage))); page.Next < last; page.Next++ {
		var event Event
		if !lines.Scan() || json.Unmarshal(lines.Bytes(), &event) != nil || event.ID != page.Next+1 {
			if len(page.Events) > 0 {
				break
			}
			return page, damaged(errors.New("an event does not match the index"))
		}
		if maxBytes -= len(lines.Bytes()) + 1; maxBytes < 0 && len(page.Events) > 0 {
			break
		}
		page.Events = append(page.Events, event)
	}
	page.More = page.Next < files.count
	return page, nil
}

// Note adds an event of the server's own, such as advice. The payload must hold no secret or host path.
func (e *Engine) Note(ref Ref, kind string, payload any) error {
	m, err := e.Manifest(ref)
	if err == nil {
		_, err = m.eventLog(e.folder(ref)).append(kind, payload)
	}
	return err
}

// CountEvents is how many a run has so far. [Engine.Events] reports a log that cannot be read.
func (e *Engine) CountEvents(ref Ref) int64 {
	info, err := os.Stat(e.folder(ref).path(indexName))
	if err != nil {
		return 0
	}
	return info.Size() / indexEntry
}
