package run

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"gangway/internal/agent"
	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/platform/atomicfile"
)

// MaxInlineBytes is the longest result that the outcome itself holds.
const MaxInlineBytes = 256 << 10

// Where a result is stored.
const (
	Inline  = "inline"
	Spooled = "spool"
)

// Result describes the worker's last words, which [Engine.Result] reads.
type Result struct {
	Storage string `json:"storage"`
	Size    int64  `json:"size_bytes"`
	SHA256  string `json:"sha256"`
}

// ResultPage is a stretch of a result. The pages of one join to exactly its bytes.
type ResultPage struct {
	Result
	Text string
	Next int64
	EOF  bool
}

// storeResult returns the text too if it is for the outcome to hold.
func (f folder) storeResult(text string) (_ *Result, inline string, err error) {
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) > agent.MaxResultBytes {
		return nil, "", fault.New(fault.LimitExceeded, "result_too_large", "The worker's result is over %d MiB.", agent.MaxResultBytes>>20).
			WithHint("Its changes are kept. Resume the task and ask for a short result, with the rest in a file.")
	}
	content := []byte(text)
	result := &Result{Storage: Inline, Size: int64(len(text)), SHA256: ident.Digest(content)}
	if len(text) <= MaxInlineBytes {
		return result, text, nil
	}
	result.Storage = Spooled
	if err := atomicfile.WriteNew(f.path(resultName), content, 0o600); err != nil {
		return nil, "", err
	}
	return result, "", nil
}

// Result returns up to maxBytes of a finished run's result, but always a whole character.
func (e *Engine) Result(ref Ref, offset int64, maxBytes int) (ResultPage, error) {
	f := e.folder(ref)
	ended, err := readRecord[ending](f.path(outcomeName))
	if errors.Is(err, fs.ErrNotExist) || err == nil && ended.Result == nil {
		return ResultPage{}, fault.New(fault.NotFound, "result_not_retrievable", "The run has not ended, or its worker gave no result.").
			WithHint("See with get_task where it stands, or read its events or its diff.")
	}
	if err != nil {
		return ResultPage{}, err
	}
	page := ResultPage{Result: *ended.Result}
	if offset < 0 || offset > page.Size {
		return ResultPage{}, badOffset(page.Size)
	}
	// A few bytes more show whether the page ends inside a character.
	maxBytes = int(min(int64(max(maxBytes, 1)), page.Size))
	window := make([]byte, min(int64(maxBytes+utf8.UTFMax), page.Size-offset))
	if page.Storage == Inline {
		_, err = strings.NewReader(ended.Text+" ").ReadAt(window, offset)
	} else {
		err = readSpool(f.path(resultName), page.Size, window, offset)
	}
	if err != nil {
		return ResultPage{}, damaged(err)
	}
	if len(window) > 0 && !utf8.RuneStart(window[0]) {
		return ResultPage{}, badOffset(page.Size)
	}
	_, first := utf8.DecodeRune(window)
	page.Text = charset.Head(string(window), max(maxBytes, first))
	page.Next = offset + int64(len(page.Text))
	page.EOF = page.Next == page.Size
	return page, nil
}

func readSpool(path string, size int64, window []byte, offset int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() != size {
		return errors.New("the spool has another size than the result")
	}
	_, err = file.ReadAt(window, offset)
	return err
}

func badOffset(size int64) error {
	return fault.New(fault.InvalidRequest, "invalid_result_offset", "The offset is inside a character, or past the result's %d bytes.", size).
		WithHint("Read from 0, or from where the last page ended.")
}
