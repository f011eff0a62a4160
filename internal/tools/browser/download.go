package browser

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"strings"

	"gangway/internal/browser/act"
	"gangway/internal/change"
	"gangway/internal/fault"
	"gangway/internal/workspace"
)

const downloadFolder = "downloads"

type savedFile struct {
	Path     string `json:"path,omitempty"`
	Size     *int64 `json:"size,omitempty"`
	ChangeID string `json:"change_id,omitempty"`
}

func checkDestination(view *workspace.View, name string) error {
	at, err := destination(view, name, "download")
	if err != nil {
		return err
	}
	return view.CheckWrite(at)
}

// destination is the path that the caller named, or a free one in a folder for the site's name.
func destination(view *workspace.View, name, suggested string) (workspace.Path, error) {
	if name != "" && !os.IsPathSeparator(name[len(name)-1]) {
		at, err := view.Resolve(name)
		if err == nil && at.Exists() {
			err = fault.New(fault.Conflict, "already_exists", "%q exists, and a download overwrites nothing.", at).
				WithHint("Choose another path. One that ends in / is a folder to save in.").WithPath(at.String())
		}
		return at, err
	}
	suggested = plainName(suggested)
	extension := path.Ext(suggested)
	for number, base := 2, suggested; ; number++ {
		at, err := view.ResolveEntry(cmp.Or(name, downloadFolder+"/") + base)
		if err != nil || !at.Exists() {
			return at, err
		}
		base = fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(suggested, extension), number, extension)
	}
}

// plainName keeps a site from choosing a folder, or a hidden file that a program would read.
func plainName(suggested string) string {
	name := strings.Map(func(r rune) rune {
		if r < ' ' || strings.ContainsRune(`/\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, suggested)
	return cmp.Or(strings.Trim(name, ". "), "download")
}

func save(ctx context.Context, journal *change.Journal, request change.Request, download act.Download, name string) (saved savedFile, err error) {
	from, _, err := request.View.Existing(download.File)
	if err != nil {
		return saved, fault.New(fault.NotFound, "download_missing", "The download is gone, or is not on this machine.").WithHint("Download it again.").WithCause(err)
	}
	receipt, err := journal.Apply(ctx, request, func(plan *change.Plan) error {
		to, err := destination(request.View, name, download.Name)
		if err == nil {
			err = request.View.CheckWrite(to)
		}
		if err != nil {
			return err
		}
		copied, err := plan.Copy(from, to, change.Handling{})
		saved.Path, saved.Size = to.String(), &copied.Bytes
		return err
	})
	if saved.ChangeID = receipt.ChangeID; err == nil && download.Staged {
		_ = os.Remove(from.Abs) // The supervisor clears its folder when it exits.
	}
	return saved, err
}
