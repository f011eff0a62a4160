package link

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

// Calls and results are a length, a JSON head of that length, and then their
// bulk as it is. A call has a signature over all that in front.
const (
	lengthBytes  = 4
	maxHeadBytes = 512 << 10
)

type nonce [16]byte

type callHead struct {
	Machine string `json:"machine,omitempty"`
	Nonce   []byte `json:"nonce,omitempty"`
	// Issued and Expires are the signer's Unix time, in microseconds.
	Issued  int64 `json:"issued,omitempty"`
	Expires int64 `json:"expires,omitempty"`

	Caller      policy.Caller    `json:"caller"`
	Transport   string           `json:"transport"`
	Tool        string           `json:"tool"`
	MayDefer    bool             `json:"may_defer,omitempty"`
	MayAsk      bool             `json:"may_ask,omitempty"`
	Answer      *dispatch.Answer `json:"answer,omitempty"`
	Traceparent string           `json:"traceparent,omitempty"`
	// Wait counts from the call's arrival, as clocks differ.
	Wait *time.Duration `json:"wait,omitempty"`
}

// Sign encodes a request for one machine, which runs it once at most. To send
// a request again, sign it again.
func (k Keyring) Sign(machineID string, request dispatch.Request) []byte {
	return k.signAt(time.Now(), machineID, request)
}

func (k Keyring) signAt(now time.Time, machineID string, request dispatch.Request) []byte {
	var fresh nonce
	rand.Read(fresh[:])
	call := encodeCall(callHead{Machine: machineID, Nonce: fresh[:], Issued: now.UnixMicro(), Expires: now.Add(callLife).UnixMicro()}, request)
	copy(call, ed25519.Sign(k.Key, digest(forCall, call[ed25519.SignatureSize:])))
	return call
}

func encodeCall(head callHead, request dispatch.Request) []byte {
	head.Caller, head.Transport, head.Tool, head.Traceparent = request.Caller, request.Transport, request.Tool, request.Traceparent
	head.MayDefer, head.MayAsk, head.Answer = request.MayDefer, request.MayAsk, request.Answer
	if !request.WaitUntil.IsZero() {
		head.Wait = new(time.Until(request.WaitUntil))
	}
	return append(appendHead(make([]byte, ed25519.SignatureSize), head, len(request.Arguments)), request.Arguments...)
}

func decodeCall(call []byte) (head callHead, request dispatch.Request, err error) {
	arguments, err := cutHead(call[min(len(call), ed25519.SignatureSize):], &head)
	request = dispatch.Request{
		Caller: head.Caller, Transport: head.Transport, Tool: head.Tool, MayDefer: head.MayDefer, MayAsk: head.MayAsk, Answer: head.Answer,
		Traceparent: head.Traceparent,
	}
	if len(arguments) > 0 {
		request.Arguments = arguments
	}
	if head.Wait != nil {
		request.WaitUntil = time.Now().Add(*head.Wait)
	}
	return head, request, err
}

type resultHead struct {
	// Facts is the length of the facts, which the payload follows.
	Facts   int          `json:"facts"`
	Failed  bool         `json:"failed,omitempty"`
	Payload *payloadHead `json:"payload,omitempty"`
	// More, and then Object bytes, lie between the payload and the picture.
	More    []blockHead  `json:"more,omitempty"`
	Object  int          `json:"object,omitempty"`
	Picture *pictureHead `json:"picture,omitempty"`
	Task    *taskHead    `json:"task,omitempty"`
	Form    *tool.Form   `json:"form,omitempty"`
}

// pictureHead describes the last bytes of a reply.
type pictureHead struct {
	Length   int    `json:"length"`
	MIMEType string `json:"mime_type"`
}

type payloadHead struct {
	Binary   bool   `json:"binary,omitempty"`
	Image    bool   `json:"image,omitempty"`
	MIMEType string `json:"mime_type,omitempty"`
	URI      string `json:"uri,omitempty"`
}

type blockHead struct {
	payloadHead
	Length int `json:"length"`
}

func headOf(p tool.Payload) payloadHead {
	return payloadHead{Binary: p.Data != nil, Image: p.Image, MIMEType: p.MIMEType, URI: p.URI}
}

func (h payloadHead) with(bulk []byte) tool.Payload {
	if h.Binary || h.Image {
		return tool.Payload{Data: bulk, Image: h.Image, MIMEType: h.MIMEType, URI: h.URI}
	}
	return tool.Payload{Text: string(bulk), MIMEType: h.MIMEType, URI: h.URI}
}

func appendBulk(to []byte, p tool.Payload) []byte { return append(append(to, p.Data...), p.Text...) }

// taskHead fixes the names under which a [tool.Task] travels.
type taskHead struct {
	ID        string         `json:"id"`
	State     tool.TaskState `json:"state"`
	Message   string         `json:"message,omitempty"`
	CreatedAt time.Time      `json:"created_at"`
	UpdatedAt time.Time      `json:"updated_at"`
	KeptFor   time.Duration  `json:"kept_for"`
	Deferred  bool           `json:"deferred,omitempty"`
}

// EncodeResult is the reverse of [DecodeResult].
func EncodeResult(result tool.Result) []byte {
	head := resultHead{Facts: len(result.Facts), Failed: result.Err != nil, Task: (*taskHead)(result.Task), Form: result.Form}
	var payload tool.Payload
	if result.Payload != nil {
		payload = *result.Payload
		head.Payload = new(headOf(payload))
	}
	for _, more := range result.More {
		head.More = append(head.More, blockHead{headOf(more), len(more.Data) + len(more.Text)})
	}
	head.Object = len(result.Object)
	var picture tool.Picture
	if result.Picture != nil {
		picture = *result.Picture
		head.Picture = &pictureHead{Length: len(picture.Data), MIMEType: picture.MIMEType}
	}
	encoded := append(appendHead(nil, head, result.Size()), result.Facts...)
	if payload.Data != nil {
		encoded = append(encoded, payload.Data...)
	} else {
		encoded = append(encoded, payload.Text...)
	}
	for _, more := range result.More {
		encoded = appendBulk(encoded, more)
	}
	return append(append(encoded, result.Object...), picture.Data...)
}

// DecodeResult reads a machine's reply, and keeps a hold of it. What is not a
// result that a transport can show becomes a failure.
func DecodeResult(reply []byte) tool.Result {
	result, err := decodeResult(reply)
	if err != nil {
		return tool.Failure(BadReply(err))
	}
	return result
}

// BadReply is the error for a reply that is of no use.
func BadReply(cause error) *fault.Error {
	return fault.New(fault.ProtocolError, "bad_reply", "The machine's reply could not be read, so the outcome is unknown.").
		WithHint("Check what was done before sending the call again, and ask the owner to upgrade Gangway there.").WithCause(cause).AfterSideEffects()
}

func decodeResult(reply []byte) (result tool.Result, err error) {
	var head resultHead
	rest, err := cutHead(reply, &head)
	switch {
	case err != nil:
		return result, err
	case head.Form != nil:
		head.Form.Wait = min(max(head.Form.Wait, 0), tool.MaxWait)
		return tool.Result{Form: head.Form}, nil
	case head.Facts < 0 || head.Facts > len(rest) || !isObject(rest[:head.Facts]):
		return result, errors.New("the facts are not an object")
	case head.Picture != nil && (head.Picture.Length < 0 || head.Picture.Length > len(rest)-head.Facts):
		return result, errors.New("the picture is cut short")
	case head.Task != nil && !slices.Contains([]tool.TaskState{tool.TaskWorking, tool.TaskCompleted, tool.TaskCancelled, tool.TaskFailed}, head.Task.State):
		return result, errors.New("the task's state is unknown")
	}
	result = tool.Result{Facts: rest[:head.Facts:head.Facts], Structured: head.Failed || head.Payload == nil, Task: (*tool.Task)(head.Task)}
	if p := head.Picture; p != nil {
		start := len(rest) - p.Length
		result.Picture, rest = &tool.Picture{Data: rest[start:], MIMEType: p.MIMEType}, rest[:start:start]
	}
	if head.Failed {
		var facts struct{ Error *fault.Error }
		if json.Unmarshal(result.Facts, &facts) != nil || facts.Error == nil {
			return result, errors.New("a failure has no error")
		}
		result.Err = facts.Error
	} else if head.Payload != nil {
		err = head.cutBlocks(rest[head.Facts:], &result)
	}
	return result, err
}

// cutBlocks works from the end, as only the payload has no length of its own.
func (h resultHead) cutBlocks(bulk []byte, result *tool.Result) error {
	short := false
	cut := func(length int) (end []byte) {
		if short = short || length < 0 || length > len(bulk); !short {
			bulk, end = bulk[:len(bulk)-length], bulk[len(bulk)-length:]
		}
		return end
	}
	if h.Object != 0 {
		result.Object = cut(h.Object)
	}
	for _, more := range slices.Backward(h.More) {
		result.More = append(result.More, more.with(cut(more.Length)))
	}
	slices.Reverse(result.More)
	if result.Payload = new(h.Payload.with(bulk)); short || h.Object != 0 && !isObject(result.Object) {
		return errors.New("a block is cut short")
	}
	return nil
}

func isObject(encoded []byte) bool {
	return len(encoded) > 0 && encoded[0] == '{' && json.Valid(encoded)
}

// appendHead leaves room for the bulk, which is then copied only once.
func appendHead(to []byte, head any, bulk int) []byte {
	encoded, _ := plainjson.Marshal(head) // A head holds plain data, or what was decoded from JSON.
	to = slices.Grow(to, lengthBytes+len(encoded)+bulk)
	return append(binary.BigEndian.AppendUint32(to, uint32(len(encoded))), encoded...)
}

func cutHead(from []byte, head any) (rest []byte, err error) {
	if len(from) < lengthBytes {
		return nil, errors.New("there is no head")
	}
	length, from := int64(binary.BigEndian.Uint32(from)), from[lengthBytes:]
	if length > int64(min(len(from), maxHeadBytes)) {
		return nil, errors.New("the head is too long")
	}
	return from[length:], json.Unmarshal(from[:length], head)
}
