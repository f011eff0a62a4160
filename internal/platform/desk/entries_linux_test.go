package desk

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gangway/internal/fault"
)

func TestInstalledIsWhatTheMenuShows(t *testing.T) {
	own, system := t.TempDir(), t.TempDir()
	for name, value := range map[string]string{
		"XDG_DATA_HOME": own, "XDG_DATA_DIRS": "relative:" + system, "XDG_CURRENT_DESKTOP": "ubuntu:GNOME", "LC_ALL": "de_AT.UTF-8",
	} {
		t.Setenv(name, value)
	}
	const plain = "[Desktop Entry]\nType=Application\nExec=true\nName=Plain\n"
	for path, content := range map[string]string{
		system + "/plain":      plain + "# Name=Comment\n[Desktop Action new]\nName=Action\n",
		system + "/kde/nested": plain,
		system + "/windows":    "\uFEFF" + strings.ReplaceAll(plain+"Name = Zoë\\s1\n", "\n", "\r\n"),
		system + "/german":     plain + "Name[de]=Schlicht\nName[de_CH]=Eifach\n",
		system + "/here":       plain + "OnlyShowIn=KDE;GNOME;\n",
		system + "/removed":    plain,
		own + "/removed":       plain + "Hidden=true\n",
		system + "/renamed":    plain,
		own + "/renamed":       plain + "Name=Mine\n",
		system + "/elsewhere":  plain + "OnlyShowIn=KDE;\n",
		system + "/not-here":   plain + "NotShowIn=GNOME;\n",
		system + "/helper":     plain + "NoDisplay=true\n",
		system + "/terminal":   plain + "Terminal=true\n",
		system + "/absent":     plain + "TryExec=" + own + "/none\n",
		system + "/link":       plain + "Type=Link\n",
	} {
		path = strings.NewReplacer(own, own+"/applications", system, system+"/applications").Replace(path) + ".desktop"
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := syscall.Mkfifo(own+"/applications/pipe.desktop", 0o600); err != nil {
		t.Fatal(err)
	}
	programs, err := new(linuxDesktop).Installed(t.Context())
	var got []string
	for _, program := range programs {
		got = append(got, program.ID+"="+program.Name)
	}
	want := []string{"renamed=Mine", "german=Schlicht", "here=Plain", "kde-nested=Plain", "plain=Plain", "windows=Zoë 1"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestExecLinesBecomeArguments(t *testing.T) {
	const file = `/a b/$(c) "%u".txt`
	for _, c := range []struct {
		exec, target string
		want         []string
	}{
		{`edit %F`, file, []string{"edit", file}},
		{`edit  "%f" --new`, file, []string{"edit", file, "--new"}},
		{`edit --open=%u`, "https://example.com/?a=b&c", []string{"edit", "--open=https://example.com/?a=b&c"}},
		{`edit %f`, "file:///a%20b", []string{"edit", "/a b"}},
		{`edit %U`, "", []string{"edit"}},
		{`edit 100%%f`, file, []string{"edit", "100%f", file}},
		{`edit %i %c %k %m ""`, "", []string{"edit", "--icon", "pen", "Editor", "/e.desktop", ""}},
		{`"/opt/My App/run" "a\\\\b \\$c \\"d\\"" 'e f'`, "", []string{"/opt/My App/run", `a\b $c "d"`, "e f"}},
		{`sh -c "edit %f"`, "", []string{"sh", "-c", "edit "}},
		{`sh -c "edit %f"`, file, nil},
		{`edit "open`, "", nil},
		{``, "", nil},
	} {
		got, err := parseEntry("[Desktop Entry]\nName=Editor\nIcon=pen\nExec="+c.exec).command("/e.desktop", c.target)
		if !slices.Equal(got, c.want) || (c.want == nil) != fault.Is(err, fault.InvalidRequest) {
			t.Errorf("%s with %q gives %q, %v; want %q", c.exec, c.target, got, err, c.want)
		}
	}
}
