package service

import (
	"encoding/xml"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"testing"
)

const odd = `a b'c <&> $HOME é`

func parse[T any](t *testing.T, d dialect, argv ...string) (parsed T) {
	t.Helper()
	entry, err := (&Service{dialect: d}).Render(argv)
	if err == nil {
		err = xml.Unmarshal([]byte(entry), &parsed)
	}
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestAnAgentKeepsItsWords(t *testing.T) {
	argv := []string{"/" + odd, "run", `"%h" ]]> --`}
	agent := parse[struct {
		Argv []string `xml:"dict>array>string"`
	}](t, launchd{label: "gangway"}, argv...)
	if !slices.Equal(agent.Argv, argv) {
		t.Fatalf("%q", agent.Argv)
	}
}

func TestATaskKeepsItsWords(t *testing.T) {
	task := parse[struct {
		User      string `xml:"Principals>Principal>UserId"`
		Command   string `xml:"Actions>Exec>Command"`
		Arguments string `xml:"Actions>Exec>Arguments"`
	}](t, logonTask{user: `R&D\ada`}, `C:\`+odd, "run", odd)
	if task.User != `R&D\ada` || task.Command != `"C:\`+odd+`"` || task.Arguments != `"run" "`+odd+`"` {
		t.Fatalf("%+v", task)
	}
}

func TestAUserWhoDoesNotLingerIsTold(t *testing.T) {
	lingering := t.TempDir()
	if (systemd{scope: "--user"}).caveat(lingering) == "" || (systemd{scope: "--system"}).caveat(lingering) != "" {
		t.Fatal("only a user's service ends with the login")
	}
	owner, err := user.Current()
	if err == nil {
		err = os.MkdirAll(filepath.Join(lingering, owner.Username), 0o700)
	}
	if caveat := (systemd{scope: "--user"}).caveat(lingering); err != nil || caveat != "" {
		t.Fatal(caveat, err)
	}
}

func TestWhatCannotStayTextIsRefused(t *testing.T) {
	for word, d := range map[string]dialect{"a\nUser=root": systemd{}, "\xff": launchd{}, "%TEMP%": logonTask{}, "$(Arg0)": logonTask{}} {
		if _, err := (&Service{dialect: d}).Render([]string{"gangway", word}); err == nil {
			t.Errorf("%q was accepted", word)
		}
	}
}
