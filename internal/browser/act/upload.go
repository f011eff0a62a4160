package act

import (
	"context"
	"encoding/base64"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"gangway/internal/browser/devtools"
	"gangway/internal/browser/page"
	"gangway/internal/fault"
)

// fileField is known by its node, since pages often make one that is never in the document.
type fileField struct {
	frame    *page.Frame
	node     cdp.BackendNodeID
	multiple bool
}

func (r *run) upload(ctx context.Context) error {
	var content []byte
	if r.Resource != "" {
		value, err := r.Secrets.Read(r.Resource, r.Authority)
		if err != nil {
			return err
		}
		content = value.Bytes()
		if text, err := value.Text(); err == nil {
			r.page.Conceal(value.Name, text)
		}
	}
	if err := r.checkReadable(ctx); err != nil {
		return err
	}
	field, err := r.fileField(ctx)
	if err != nil {
		return err
	}
	if len(r.Files) > 1 && !field.multiple {
		return invalidValue("This field takes one file.").WithHint("Send one path.")
	}
	r.acted = true
	if content == nil {
		return field.frame.Call(ctx, dom.CommandSetFileInputFiles, dom.SetFileInputFilesParams{Files: r.Files, BackendNodeID: field.node}, nil)
	}
	name := r.Resource
	if r.Value != nil {
		name = *r.Value
	}
	if err := field.frame.Install(ctx, script()); err != nil {
		return err
	}
	return field.frame.Document().EvalOnNode(ctx, nil, exported("attach"), field.node, name, base64.StdEncoding.EncodeToString(content))
}

// checkReadable tries the files in a field that the page never sees. A browser
// accepts any path, and would fail only when the site asks for the bytes.
func (r *run) checkReadable(ctx context.Context) error {
	if len(r.Files) == 0 {
		return nil
	}
	main := r.page.Main()
	world, err := main.Context(ctx)
	if err != nil {
		return err
	}
	var made runtime.EvaluateResult
	const makeField = `Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", "input"), { type: "file", multiple: true })`
	if err := main.Call(ctx, runtime.CommandEvaluate, runtime.EvaluateParams{Expression: makeField, ContextID: world}, &made); err != nil {
		return err
	}
	trial := made.Result.ObjectID
	defer devtools.Send(main.Session, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: trial})
	if err := main.Call(ctx, dom.CommandSetFileInputFiles, dom.SetFileInputFilesParams{Files: r.Files, ObjectID: trial}, nil); err != nil {
		return err
	}
	var readable int
	if _, err := inFrame(ctx, main, &readable, "countReadable", trial); err != nil || readable == len(r.Files) {
		return err
	}
	return fault.New(fault.Unavailable, "file_unreadable", "The browser cannot read the file.").WithRetry(false).
		WithHint("It may be confined, elsewhere, or without a UTF-8 locale. Try a copy with an ASCII name in the home folder.")
}

// fileField is the target, or the field whose chooser a click on the target opens.
func (r *run) fileField(ctx context.Context) (field fileField, err error) {
	err = r.use(ctx, r.Target, func(element page.Element, attempt int) error {
		c, err := inspect(ctx, element)
		switch {
		case err != nil:
			return err
		case c.Kind != "file":
			return r.tryClick(ctx, element, attempt, plainClick)
		case c.Problem == "disabled":
			return c.obstacle()
		}
		node, err := c.element.Node(ctx)
		field = fileField{element.Frame(), node, c.Multiple}
		return err
	})
	if err != nil || field.node != 0 {
		return field, err
	}
	opened, err := r.await(ctx, r.within(elementPatience), func() bool { return r.activity.tally().choosers > r.counts.choosers })
	if err != nil {
		return field, err
	}
	frames, err := r.page.Frames(ctx)
	if err != nil {
		return field, err
	}
	chooser := r.activity.lastChooser()
	at := slices.IndexFunc(frames, func(frame *page.Frame) bool { return frame.ID == chooser.FrameID })
	if !opened || at < 0 || chooser.BackendNodeID == 0 {
		return field, fault.New(fault.NotFound, "no_file_chooser", "The target was clicked, but opened no file field's chooser.").WithHint("Try css=input[type=file].")
	}
	return fileField{frames[at], chooser.BackendNodeID, chooser.Mode == cdppage.FileChooserOpenedModeSelectMultiple}, nil
}
