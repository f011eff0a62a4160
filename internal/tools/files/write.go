package files

import (
	"cmp"
	"context"
	"encoding/base64"
	"os"
	"slices"

	"gangway/internal/change"
	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/tool"
	"gangway/internal/upload"
)

type writeInput struct {
	Path           string  `json:"path" required:"true"`
	Content        *string `json:"content"`
	ContentBase64  *string `json:"content_base64" doc:"Exact bytes, instead of content"`
	Mode           string  `json:"mode" enum:"create|overwrite|append" default:"create"`
	ExpectedSHA256 string  `json:"expected_sha256" doc:"Refuse if the file has another hash"`
	tool.InWorkspace
}

type writeOutput struct {
	change.Receipt
	SHA256 string `json:"sha256"`
	Size   int    `json:"size"`
	// Kept names the habits of the old file that the text was fitted to.
	Kept []string `json:"kept,omitempty"`
}

func writeSpec() tool.Spec {
	return tool.Spec{
		Name: "write_file", Toolset: tool.Files, Effect: policy.Write, Destructive: true,
		Description: "Write a whole file, making parent folders. An existing file needs mode, and keeps its encoding and line endings.",
	}
}

func writeFile(journal *change.Journal, uploads *upload.Fetcher) *tool.Tool {
	if uploads != nil {
		return writeUploads(journal, uploads)
	}
	return tool.Structured(writeSpec(), func(ctx context.Context, call *tool.Call, in writeInput) (writeOutput, error) {
		return in.write(ctx, call, journal, nil)
	})
}

// write takes the content from fetch, if that is set.
func (in writeInput) write(ctx context.Context, call *tool.Call, journal *change.Journal, fetch func() ([]byte, error)) (out writeOutput, err error) {
	switch {
	case fetch != nil && (in.Content != nil || in.ContentBase64 != nil):
		return out, fault.New(fault.InvalidRequest, "invalid_arguments", "file takes the place of content and content_base64.").WithHint("Send only one of them.")
	case fetch == nil && (in.Content == nil) == (in.ContentBase64 == nil):
		return out, fault.New(fault.InvalidRequest, "invalid_arguments", "Exactly one of content and content_base64 is needed.").
			WithHint(`Send text as content; "" makes an empty file.`)
	}
	if endsInSeparator(in.Path) {
		return out, fault.New(fault.InvalidRequest, "not_a_file", "The path ends in a slash, so it names a folder.").
			WithHint("Add the file's name, or make a folder with manage_files.")
	}
	view, err := call.View(in.Workspace)
	if err != nil {
		return out, err
	}
	at, err := view.Resolve(in.Path)
	if err != nil {
		return out, err
	}
	var fetched []byte
	if fetch != nil {
		if err := view.CheckWrite(at); err != nil {
			return out, err
		}
		// Before the write lock is taken, which others wait for.
		if fetched, err = fetch(); err != nil {
			return out, err
		}
	}
	out.Receipt, err = journal.Apply(ctx, change.Request{CallID: call.ID, Tool: "write_file", View: view}, func(plan *change.Plan) error {
		file, err := plan.Load(at)
		if err != nil {
			return err
		}
		if err := cmp.Or(in.checkMode(file), file.Expect(in.ExpectedSHA256)); err != nil {
			return err
		}
		content, kept, err := in.newContent(file.Content(), fetched)
		file.Write(content)
		out.SHA256, out.Size, out.Kept = file.SHA256(), len(content), kept
		return err
	})
	return out, err
}

func endsInSeparator(path string) bool { return path != "" && os.IsPathSeparator(path[len(path)-1]) }

func (in writeInput) checkMode(file *change.File) error {
	if in.Mode != "create" || !file.Exists() {
		return nil
	}
	return fault.New(fault.Conflict, "already_exists", "%q already exists.", file.Path).
		WithHint(`Use edit_file to change a part, mode "overwrite" to replace it, or mode "append" to add to it.`).WithPath(file.Path.String())
}

func (in writeInput) newContent(old, fetched []byte) (content []byte, kept []string, err error) {
	if in.Content != nil {
		content, kept, err = charset.Fit(*in.Content, old, in.Mode == "append")
	} else if in.ContentBase64 == nil {
		content = fetched
	} else if content, err = base64.StdEncoding.DecodeString(*in.ContentBase64); err != nil {
		err = fault.New(fault.InvalidRequest, "invalid_base64", "content_base64 is not Base64: %v.", err).
			WithHint("Use the standard alphabet with padding, and no data: prefix.")
	}
	if in.Mode == "append" {
		content = slices.Concat(old, content)
	}
	return content, kept, err
}
