package git_test

import (
	"testing"

	"gangway/e2e/harness"
)

func TestGitLFS(t *testing.T) {
	harness.Slow(t)
	harness.Need(t, "git-lfs")
	m := repository(t, ".gitattributes", "*.bin filter=lfs -text\n")
	m.Git("lfs", "install")
	m.Write("app/a.bin", "one\n")
	s := m.Start("--workspace", m.Path("app"))
	s.OK("git_commit", args{"message": "one", "paths": list{"."}})
	harness.Contains(t, m.Git("cat-file", "blob", "HEAD:app/a.bin"), "oid sha256:")
	s.OK("git_switch", args{"branch": "side", "create": true})
	m.Write("app/a.bin", "two\n")
	m.Write("app/kept", "")
	s.OK("git_commit", args{"message": "two", "paths": list{"a.bin"}})
	equal(t, s.OK("git_switch", args{"branch": "main"}).Field("warning"), "")
	m.Expect("app/a.bin", "one\n")
	equal(t, changed(s, nil), "kept /untracked")

	remove(m, ".git/lfs/objects")
	m.Git("config", "lfs.url", "ssh://git.invalid/repository")
	m.Git("config", "core.sshCommand", trap(m, "../ssh", "ssh"))
	harness.Contains(t, s.OK("git_switch", args{"branch": "side"}).Field("warning"), "pointers")
	m.Git("config", "lfs.extension.e.clean", trap(m, "../extension", "extension"))
	m.Git("config", "lfs.extension.e.priority", "0")
	m.Write("app/a.bin", "three\n")
	s.Fails("git_stage", args{"paths": list{"a.bin"}}, "execution_failed/git_failed")
	equal(t, ran(m), "")
}
