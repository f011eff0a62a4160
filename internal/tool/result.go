package tool

import (
	"encoding/json"
	"slices"

	"gangway/internal/fault"
	"gangway/internal/plainjson"
)

// Payload is the first block of a reading tool's result: text, or else Data.
type Payload struct {
	Text string
	// Data is an image if Image is set, a blob if URI names it, and otherwise a sound.
	Data     []byte
	Image    bool
	MIMEType string
	URI      string
}

// Text is a payload of plain text.
func Text(text string) Payload { return Payload{Text: text} }

// Picture is an image that follows the other blocks of a result.
type Picture struct {
	Data     []byte
	MIMEType string
}

// Illustrated is embedded in the result, or the facts, of a tool that may add a [Picture].
type Illustrated struct {
	Picture *Picture `json:"-"`
}

func (i Illustrated) picture() *Picture { return i.Picture }

func pictureOf(out any) *Picture {
	if illustrated, ok := out.(interface{ picture() *Picture }); ok {
		return illustrated.picture()
	}
	return nil
}

// Page is embedded in the facts of every reading tool. Next holds the
// arguments to merge into the same call to go on.
type Page[Next any] struct {
	Truncated bool  `json:"truncated"`
	Next      *Next `json:"next,omitempty"`
}

// More is the Page of a reply that was cut short.
func More[Next any](next Next) Page[Next] { return Page[Next]{Truncated: true, Next: &next} }

// Result is the outcome of a call, in no transport's form.
type Result struct {
	// Payload is set by reading tools only.
	Payload *Payload
	// More follows Payload, and Object is the structured form of both. Only plugins have them.
	More   []Payload
	Object json.RawMessage
	// Facts is a JSON object on one line.
	Facts   json.RawMessage
	Picture *Picture
	// Structured says that Facts is the whole result.
	Structured bool
	// Err is set if the call failed. Facts then holds it too.
	Err *fault.Error
	// Task is set if the result reports on durable work.
	Task *Task
	// Form, if set, is the whole result: the call is to be sent again with its answer.
	Form *Form
}

// Failure is the result of a call that failed.
func Failure(err *fault.Error) Result {
	// A fault.Error holds only strings, numbers and booleans, so this cannot fail.
	facts, _ := plainjson.Marshal(struct {
		Error *fault.Error `json:"error"`
	}{err})
	return Result{Facts: facts, Structured: true, Err: err}
}

// WithNotice adds something that the caller must hear, whatever it asked.
func (r Result) WithNotice(notice string) Result {
	// A task in place of the result would lose the notice.
	if r.Task != nil {
		r.Task.Deferred = false
	}
	// So would a host that shows only the structured form.
	r.Object = nil
	quoted, _ := plainjson.Marshal(notice) // A string always encodes.
	rest := r.Facts[1:]
	if len(rest) > 1 {
		quoted = append(quoted, ',')
	}
	r.Facts = slices.Concat([]byte(`{"notice":`), quoted, rest)
	return r
}

// Size is the number of bytes that the result carries, before any encoding.
func (r Result) Size() int {
	size := len(r.Facts) + len(r.Object)
	for _, more := range r.More {
		size += len(more.Text) + len(more.Data)
	}
	if r.Payload != nil {
		size += len(r.Payload.Text) + len(r.Payload.Data)
	}
	if r.Picture != nil {
		size += len(r.Picture.Data)
	}
	return size
}
