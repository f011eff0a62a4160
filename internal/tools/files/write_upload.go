package files

import (
	"context"

	"gangway/internal/change"
	"gangway/internal/tool"
	"gangway/internal/upload"
)

// attachment is ChatGPT's form of a file parameter.
type attachment struct {
	DownloadURL string `json:"download_url" required:"true"`
	FileID      string `json:"file_id" required:"true"`
	MIMEType    string `json:"mime_type"`
	FileName    string `json:"file_name"`
}

type uploadInput struct {
	writeInput
	File *attachment `json:"file" doc:"An attached or generated file, instead of content"`
}

// writeUploads is write_file with one more source of content.
func writeUploads(journal *change.Journal, fetcher *upload.Fetcher) *tool.Tool {
	spec := writeSpec()
	spec.OpenWorld, spec.Meta = true, map[string]any{"openai/fileParams": []string{"file"}}
	return tool.Structured(spec, func(ctx context.Context, call *tool.Call, in uploadInput) (writeOutput, error) {
		if in.File == nil {
			return in.write(ctx, call, journal, nil)
		}
		return in.write(ctx, call, journal, func() ([]byte, error) { return fetcher.Fetch(ctx, in.File.DownloadURL, change.MaxFileBytes) })
	})
}
