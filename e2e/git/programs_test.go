package git_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// ran lists the traps that have gone off.
func ran(m *harness.Machine) string {
	entries, _ := os.ReadDir(m.Path("../ran"))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

// trap writes a program that leaves its mark and fails.
func trap(m *harness.Machine, name, mark string) string {
	m.Script(name, fmt.Sprintf("mkdir -p %[1]s; touch %[1]s/%s; exit 1", m.Path("../ran"), mark))
	return m.Path(name)
}

// arm makes a repository name every kind of program.
func arm(m *harness.Machine, dir, label string) {
	gitDir := strings.TrimSpace(m.Git("-C", dir, "rev-parse", "--absolute-git-dir"))[len(m.Work)+1:]
	for key := range strings.FieldsSeq(`core.fsmonitor core.pager core.editor core.sshCommand core.askPass core.alternateRefsCommand
		pager.status pager.log pager.diff sequence.editor credential.helper diff.external diff.d.command diff.d.textconv merge.d.driver
		filter.` + label + `.clean filter.` + label + `.smudge filter.p=` + label + `.x.process gpg.program gpg.openpgp.program gpg.ssh.program gpg.x509.program
		gpg.ssh.defaultKeyCommand trailer.t.cmd gc.recentObjectsHook`) {
		m.Git("-C", dir, "config", key, trap(m, "../traps/"+label+key, label+"-"+key))
	}
	for key, value := range map[string]string{
		"commit.gpgSign": "true", "log.showSignature": "true", "commit.verbose": "true", "status.submoduleSummary": "true", "diff.submodule": "diff",
		"submodule.recurse": "true", "submodule.lib.ignore": "none", "gc.auto": "1", "format.pretty": "%G?", "core.attributesFile": m.Path(gitDir + "/more"),
	} {
		m.Git("-C", dir, "config", key, value)
	}
	for hook := range strings.FieldsSeq("pre-commit prepare-commit-msg commit-msg post-commit post-checkout post-index-change reference-transaction pre-auto-gc") {
		trap(m, gitDir+"/hooks/"+hook, label+"-"+hook)
	}
	m.Write(gitDir+"/more", "* diff=d merge=d filter="+label+"\np filter=p="+label+".x\n")
}

func TestRepositoryRunsNoProgram(t *testing.T) {
	harness.Slow(t)
	m := repository(t, "a", "1\n", "p", "1\n")
	m.Git("clone", "-q", ".", "../library")
	m.Git("-c", "protocol.file.allow=always", "submodule", "-q", "add", m.Path("../library"), "lib")
	commit(m, "library")
	m.Write("../signed", strings.Replace(m.Git("cat-file", "commit", "HEAD"), "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n", 1))
	m.Git("reset", "-q", strings.TrimSpace(m.Git("hash-object", "-t", "commit", "-w", "../signed")))
	m.Git("branch", "other")
	s := m.Start()
	s.OK("git_status", nil) // What the server remembers of the configuration must not outlive it.
	arm(m, "lib", "inner")
	arm(m, ".", "outer")
	for _, name := range (list{"a", "p", "lib/a", "lib/p"}) {
		m.Write(name, "2\n")
	}

	for _, dir := range (list{".", "lib"}) {
		s.OK("git_status", args{"path": dir})
		harness.Contains(t, s.OK("git_diff", args{"path": dir}).Text, "-1\n+2\n")
		s.OK("git_diff", args{"path": dir, "revision": "HEAD"})
		s.OK("git_log", args{"path": dir})
		s.OK("git_show", args{"path": dir})
		equal(t, s.OK("git_show", args{"revision": "HEAD:" + dir + "/a"}).Text, "1\n")
		s.Fails("git_commit", args{"path": dir, "message": "x"}, "conflict/nothing_to_commit")
		s.OK("git_stage", args{"path": dir, "paths": list{dir}})
		s.OK("git_stage", args{"path": dir, "paths": list{dir + "/p"}, "unstage": true})
		s.OK("git_commit", args{"path": dir, "message": "x"})
		harness.Contains(t, s.OK("git_commit", args{"path": dir, "message": "x", "paths": list{dir}}).JSON,
			`"skipped_hooks":["pre-commit","prepare-commit-msg","commit-msg","post-commit"]`, `"skipped_filters":["p=`, `"skipped_signing":true`)
		s.OK("git_init", args{"path": dir})
	}
	m.Write("lib/a", "3\n")
	s.OK("git_commit", args{"message": "x", "paths": list{"lib"}})
	harness.Contains(t, s.OK("git_switch", args{"branch": "other"}).JSON, `"skipped_hooks":["post-checkout"]`)
	m.Expect("a", "1\n")
	equal(t, ran(m), "")

	// The traps do work. A failing filter process would stop git before the others.
	m.Git("config", "--remove-section", "filter.p=outer.x")
	m.Git("-C", "lib", "config", "--remove-section", "filter.p=inner.x")
	m.Write("a", "4\n")
	for _, command := range (list{"status", "diff", "log", "commit -am x"}) {
		m.Finish(m.Command("git", strings.Fields(command)...))
	}
	harness.Contains(t, ran(m), "outer-core.fsmonitor", "outer-filter.outer.clean", "outer-diff.d.command", "outer-gpg", "outer-pre-commit", "inner-core.fsmonitor")
}

func TestIncludedConfigurationIsTheRepositorys(t *testing.T) {
	m := repository(t, ".gitattributes", "a filter=f\n", "a", "1\n")
	m.Git("config", "includeIf.onbranch:side.path", "../../included")
	s := m.Start()
	m.Write("a", "2\n")
	s.OK("git_switch", args{"branch": "side", "create": true})
	m.Write("../included", "[filter \"f\"]\nclean = "+trap(m, "../clean", "clean")+"\n")
	s.OK("git_stage", args{"paths": list{"a"}})
	equal(t, ran(m), "")
}

func TestRequiredFilterIsNotLeftOut(t *testing.T) {
	m := repository(t, "plain", "1\n")
	m.Git("switch", "-qc", "side")
	commit(m, "side", ".gitattributes", "*.enc filter=crypt\n", "a.enc", "cipher\n")
	m.Git("config", "filter.crypt.clean", trap(m, "../clean", "clean"))
	m.Git("config", "filter.crypt.required", "true")
	m.Write("b.enc", "clear text\n")
	m.Write("plain", "2\n")
	s := m.Start()
	s.Fails("git_commit", args{"message": "x", "paths": list{"."}}, "policy_denied/repository_filter")
	s.OK("git_commit", args{"message": "x", "paths": list{"plain"}})
	s.OK("git_switch", args{"branch": "main"})
	s.Fails("git_switch", args{"branch": "side"}, "policy_denied/repository_filter")
	equal(t, ran(m), "")
}

func TestUsersOwnFilterAndSigningWork(t *testing.T) {
	m := repository(t, ".gitattributes", "a filter=shout\n")
	equal(t, m.Finish(m.Command(harness.Need(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", m.Path("../key"))).Exit, 0)
	for key, value := range map[string]string{"filter.shout.clean": "tr a-z A-Z", "commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": m.Path("../key")} {
		m.Git("config", "--global", key, value)
	}
	m.Git("config", "filter.shout.clean", trap(m, "../clean", "clean"))
	m.Git("config", "gpg.ssh.program", trap(m, "../sign", "sign"))
	m.Write("a", "quiet\n")
	harness.Lacks(t, m.Start().OK("git_commit", args{"message": "x", "paths": list{"a"}}).JSON, "skipped")
	equal(t, m.Git("cat-file", "blob", "HEAD:a"), "QUIET\n")
	harness.Contains(t, m.Git("cat-file", "commit", "HEAD"), "BEGIN SSH SIGNATURE")
	equal(t, ran(m), "")
}

func TestFullProfileRunsHooks(t *testing.T) {
	m := repository(t, "a", "1\n")
	m.Script(".git/hooks/pre-commit", "echo formatted > a; echo made > b; git add '[ab]'")
	m.Script(".git/hooks/commit-msg", `echo "Checked: yes" >> "$1"`)
	trap(m, ".git/hooks/post-checkout", "post-checkout")
	m.Write("a", "2\n")
	s := m.Start("--profile", "full")
	harness.Lacks(t, s.OK("git_commit", args{"message": "x", "paths": list{"a"}}).JSON, "skipped")
	harness.Contains(t, m.Git("show"), "Checked: yes", "+formatted", "+made")
	equal(t, m.Git("status", "--porcelain"), "")
	harness.Contains(t, s.OK("git_switch", args{"branch": "side", "create": true}).JSON, `"warning"`)
	equal(t, ran(m), "post-checkout")
}
