package git

import (
	"context"
	"strings"
)

// fillLFSPointers puts in the content that is on this machine. A checkout
// leaves pointers, because git-lfs would download what is not.
func (r *Repo) fillLFSPointers(ctx context.Context) (warning string) {
	git := r.git.writing()
	git.dir = r.path(r.scope).Abs
	if !r.usesLFS() || r.view.FullyWritable(r.start) && git.checkOutLFS(ctx) {
		return ""
	}
	return "Some Git LFS files may hold only pointers. git lfs pull fills them in."
}

func (r *Repo) usesLFS() bool {
	_, configured := r.config.value("filter.lfs.smudge")
	return configured && exists(r.commonDir, "lfs")
}

func (r runner) checkOutLFS(ctx context.Context) (complete bool) {
	// Without the program, "git lfs" could be one of the repository's aliases.
	if _, installed := r.client.lookPath("git-lfs"); !installed {
		return false
	}
	var complaints tail
	r.stderr = &complaints
	return r.run(ctx, "lfs", "checkout", ".") == nil && !strings.Contains(string(complaints), "not local")
}

func namesLFSProgram(name string) bool {
	kind, _, _ := strings.Cut(strings.ToLower(name), ".")
	return kind == "extension" || kind == "customtransfer"
}
