//go:build hosts

package sandbox

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gangway/e2e/harness"
)

func TestGitSettingsWithALogin(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write("../home/.gitconfig", "\ufeff[include]\r\npath = .gitconfig.local\r\n"+b.Read("../home/.gitconfig"))
		b.Write("../home/.gitconfig.local", "[github] token = hush\n[a]\nb = included\n")
		b.Write("../home/.config/git/config", "[a]\nc = second\n[credential]\nhelper = \"!f() { \\\necho password=hush; }; f\"\n")
		b.prints("git config a.b; git config a.c; git config --list | grep hush || true", "included\nsecond\n")
	})
}

func TestSettingsInUTF16(t *testing.T) {
	everywhere(t, func(b *box) {
		text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("key=hush\r\nregistry=https://u:hush@r.example/\r\n")
		harness.Check(b.t, err)
		b.Write("../home/.npmrc", text)
		b.prints(`iconv -f utf-16 -t utf-8 "$NPM_CONFIG_USERCONFIG" | tr -d '\r'`, "registry=https://r.example/\n")
	})
}

func TestTrackedSettingsAreNotCommittedFiltered(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write("npmrc", "_authToken=${NPM_TOKEN}\n")
		b.repository()
		harness.Check(b.t, os.Symlink(b.Path("npmrc"), b.Path("../home/.npmrc")))
		b.prints("git status --short", "")
	})
}

func TestNoHintForAnOrdinaryFailure(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write("../home/my project/plain", "")
		b.flags = []string{"--workspace", b.Path("../home/my project")}
		for _, command := range []string{`echo ./plain > "$TMPDIR/s"; sh "$TMPDIR/s"`, `cat "$PWD/absent"`, `/bin/sh -c '"$PWD/plain"'`} {
			if j := b.run(command); j.Status != "failed" || strings.Contains(j.Note, "sandbox") {
				b.t.Fatalf("%s: %+v", command, j)
			}
		}
	})
}
