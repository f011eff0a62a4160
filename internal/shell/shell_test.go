package shell

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/internal/fault"
)

// pretend is a system on which every shell is installed. Nothing is run on it.
func pretend(t *testing.T, system string) *Set {
	paths := map[string]string{}
	for _, name := range allShells() {
		paths[string(name)] = os.Args[0]
	}
	return &Set{Rules: NewRulebook(t.TempDir()), system: system, paths: func() map[string]string { return paths }}
}

// finding is the fatal code, or else the warnings.
func finding(s *Set, c Command) string {
	launch, err := s.Prepare(c)
	if err != nil {
		return "!" + fault.From(err).Details.Reason
	}
	var codes []string
	for _, warning := range launch.Notes.Warnings {
		codes = append(codes, warning.Code)
	}
	return strings.Join(codes, " ")
}

func TestPreflight(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"tool", "built.exe", "Real.psm1", "script.ps1", "Local"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	padding := "\n# " + strings.Repeat("é", longEditRunes)
	edit := `$t = [IO.File]::ReadAllText("src\a.cs"); [IO.File]::WriteAllText("src\a.cs", $t.Replace('a', 'b'))`
	for name, cases := range map[Name]map[string][]string{
		Bash: {
			"!empty_command": {" \n"}, "!nul_character": {"a\x00"}, "!command_limit": {strings.Repeat("a", 128<<10)},
			"!missing_command": {"nosuch", "# why\nnosuch -a \"$HOME\" && tool", "./absent.sh x", "nösuch;"},
			unbalancedQuote:    {`echo "a`},
			"": {
				"tool", "./tool", "cd x", "[ -e x ]", "[[ a ]]", "time tool", "export A=1", ": a", "source x", "# nosuch", "A=1", "((1))",
				"f() { :; }; f", "alias n=ls\nn", "$TOOL a", `"$(pwd)/x"`, "~/bin/x", "no*", "{a,b}", `\ls`, "%1", "PATH=/x nosuch",
				"tool && ./made", "tool; nosuch", "nosuch; tool", "nosuch || tool", "nosuch && a || tool", "! nosuch", "nosuch | tool", "nosuch &",
				"./made $(tool)", "nosuch ${PATH:=x}", "nosuch > file", "if nosuch; then :; fi", "/elsewhere/x", "../x",
				"tool <<E\nnosuch \"\nE", `echo '"' \" # "`, "tool )", strings.Repeat("(", 100_000),
			},
		},
		Pwsh: {
			"!missing_command":             {"git status", "./absent.ps1 -a 'b;c'", "nosuch.exe && tool"},
			"!missing_module_path":         {"Import-Module ./Absent.psm1", "# why\nipmo -Name '.\\a b\\Absent.psd1' -Force; Get-It"},
			"!prefer_structured_file_edit": {edit + padding, "(gc a.json) -replace 'a','b' | Set-Content a.json" + padding},
			"powershell_inline_patch_risk": {edit},
			"module_not_found":             {"Import-Module Absent"},
			"cmd_syntax_in_powershell":     {"echo %PATH%", "tool; dir /b", "set A=1", "tool 2>nul", "if exist a echo b", "tool; cd /d x"},
			unbalancedQuote:                {`echo "a`, `echo "a\" b"`, "echo “a"},
			"": {
				"Get-Thing", "nosuch", "ls", "./script", "built.exe", "git status; tool", "git a || tool", "function git {}; git", `./made "$(tool)"`,
				"Import-Module ./real.psm1", "Import-Module ./Absent.psm1 -ErrorAction Ignore", "tool; Import-Module ./Made.psm1", "Import-Module $p/a.psm1",
				"try { Import-Module ./Absent.psm1 } catch {}", "{ Import-Module ./Absent.psm1 }", "Import-Module Microsoft.PowerShell.Utility", "Import-Module Local",
				"1..2 | % -Parallel { $_ }", "tool && tool", "cd /d", "echo '%PATH%' # dir /b \"", "git log --format=%h%n; 5 %2",
				`echo '"' "a""b" "$(tool ")" '"')" ` + "`\"", "@\"\n\"\n\"@", "@'\r\nit's \"\r\n'@", `<# " #> tool --% "`,
				"@'\n" + edit + "\n'@ | Set-Content fix.ps1" + padding, "<# " + edit + " #>" + padding,
				`[IO.File]::ReadAllText('a.cs').Substring(1).IndexOf('b')` + padding, "# as in a.cs\n'a'.Replace('a','b') | Set-Content out.log" + padding,
			},
		},
		WindowsPowerShell: {
			"!powershell_version_incompatible": {"1..2 | ForEach-Object -ThrottleLimit 2 -Parallel { $_ }", "tool && tool"},
			"!command_limit":                   {"echo " + strings.Repeat("a", 32_000)},
			"": {
				"echo '| % -Parallel &&' # ||", "workflow w { foreach -parallel ($a in $b) {} }", "cmd --% /c a && b",
				"if ($PSVersionTable.PSVersion.Major -ge 7) { 1 | % -Parallel {} }",
			},
		},
		Cmd: {
			"!missing_command": {"nosuch a", "nosuch && built"}, "!multiline_cmd": {"echo a\r\necho b"}, "!command_limit": {"echo " + strings.Repeat("a", 8000)},
			"powershell_syntax_in_cmd": {"echo $env:PATH", "dir | Select-Object -First 1"}, unbalancedQuote: {`echo "a`},
			"": {"DIR /b\n", "echo.", "cd..", "d:", "built", "%TOOL% a", "nosuch || built", "nosuch & built", `echo ^" "$env:a"`, "pwsh.exe -c echo $env:A"},
		},
	} {
		s := pretend(t, "linux")
		if name == Cmd || name == WindowsPowerShell {
			s.system = windows
		}
		for want, texts := range cases {
			for _, text := range texts {
				if got := finding(s, Command{Shell: name, Text: text, Dir: dir, Env: []string{"PATH=" + dir}}); got != want {
					t.Errorf("%s %.100q: got %q, want %q", name, text, got, want)
				}
			}
		}
	}
	for _, c := range []Command{
		{Env: []string{"PATH=" + dir}, Later: true}, {}, {Env: []string{"PATH=~/bin"}},
		{Env: []string{"PATH=/tmp/only/in/the/sandbox"}}, {Env: []string{"PATH={{job:runtime}}"}},
		{Env: []string{"PATH=" + dir, "BASH_ENV=x"}}, {Env: []string{"PATH=" + dir, "BASH_FUNC_nosuch%%=() { :; }"}},
	} {
		if c.Text, c.Dir = "nosuch", dir; finding(pretend(t, "linux"), c) != "" {
			t.Errorf("%+v was refused, though the command may exist", c)
		}
	}
}

func TestPreflightTakesAnyText(t *testing.T) {
	pieces := strings.Fields("\" ' ` $( ) ${ } @\" \"@ @' <# #> # --% “ ’ é \xff ; && | < % ^ \\ git Import-Module ./a.psm1 cd /d")
	pieces = append(pieces, " ", " ", "\n", "\r\n")
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	for _, s := range []*Set{pretend(t, "linux"), pretend(t, windows)} {
		for range 4000 {
			var text string
			for range random.IntN(8) {
				text += pieces[random.IntN(len(pieces))]
			}
			c := Command{Shell: s.Supported()[random.IntN(3)], Text: text, Dir: dir, Env: []string{"PATH=" + dir}}
			launch, err := s.Prepare(c)
			if err != nil && fault.From(err).Code == fault.Internal || err == nil && c.Shell.isPowerShell() && strings.Contains(strings.Join(launch.Argv, ""), `"`) {
				t.Fatalf("%s %q: %q, %v", c.Shell, text, launch.Argv, err)
			}
		}
	}
}

func TestLocateOnWindows(t *testing.T) {
	const system32 = `C:\Windows\System32`
	env := []string{`Path=.;tools;` + system32 + `;C:\U\Microsoft\WindowsApps;"D:\My Git\mingw64\bin\";C:\Py`, `SYSTEMROOT=C:\Windows`, `ProgramFiles=C:\PF`}
	always := []string{`.\pwsh.exe`, `tools\pwsh.exe`, system32 + `\bash.exe`, `C:\U\Microsoft\WindowsApps\bash.exe`, `C:\U\Microsoft\WindowsApps\python.exe`}
	for _, c := range []struct {
		name, want string
		others     []string
	}{
		{"bash", "", nil}, {"pwsh", "", nil},
		{"bash", `D:\My Git\bin\bash.exe`, []string{`D:\My Git\mingw64\bin\git.exe`, `C:\PF\Git\bin\bash.exe`}},
		{"sh", `C:\PF\Git\bin\sh.exe`, nil}, {"pwsh", `C:\PF\PowerShell\7\pwsh.exe`, nil}, {"python", `C:\Py\py.exe`, nil},
		{"cmd", system32 + `\cmd.exe`, []string{`C:\Py\cmd.exe`}}, {"powershell", system32 + `\WindowsPowerShell\v1.0\powershell.exe`, nil},
	} {
		disk := slices.Concat(always, c.others, []string{c.want})
		if got := locate(windows, env, func(path string) bool { return slices.Contains(disk, path) })[c.name]; got != c.want {
			t.Errorf("%s is %q, want %q", c.name, got, c.want)
		}
	}
}

func TestWindowsArguments(t *testing.T) {
	argv, _ := arguments(windows, `C:\W\cmd.exe`, Command{Shell: Cmd, Text: `echo "a&b" %X:a=b% ^| (é)`})
	want := `C:\W\cmd.exe /d /v:off /s /c "C:\W\chcp.com" 65001 <nul >nul 2>&1 & "C:\W\cmd.exe" /d /v:off /s /c ^"echo ^"a^&b^" ^%^X:a=b^%^ ^^^| ^(é^)^"`
	if got := strings.Join(argv, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	argv, _ = arguments(windows, "ps", Command{Shell: WindowsPowerShell, Text: "a"})
	if got := strings.Join(argv[:len(argv)-1], " "); got != "ps -NoLogo -NoProfile -NonInteractive -ExecutionPolicy Bypass -Command" {
		t.Error(got)
	}
	// What Git Bash is given means the same to any bash.
	argv, _ = arguments(windows, "bash", Command{Shell: Bash, Text: "printf %s 'a\\\\b\"1' \"'é\"\nprintf '\r2'"})
	if output, err := exec.Command(argv[0], argv[1:]...).Output(); string(output) != "a\\\\b\"1'é\r2" || strings.ContainsAny(argv[len(argv)-1], "\"\r\n") {
		t.Errorf("%q printed %q, %v", argv, output, err)
	}
}

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		exit           int
		stdout, stderr string
		want           string
	}{
		{0, "x: command not found", "", "success high"},
		{1, "", `a.ps1 cannot be loaded because running scripts is disabled on this system.`, "execution_policy medium"},
		{9009, "", "'x' is not recognized as an internal or external command,\r\n", "command_not_found high"},
		{127, "", "bash: x: Kommando nicht gefunden.", "command_not_found medium"},
		{1, "", "     | \x1b[31;1mThe term 'x' is not recognized as\n\x1b[36m     | a name of a cmdlet", "command_not_found medium"},
		{1, "", "a: command not found\nModuleNotFoundError: No module named 'b'\n", "module_not_found medium"},
		{1, "The system cannot find the path specified.\r\n", "", "path_not_found medium"},
		{2, "", "/bin/sh: 1: cc: not found\n", "command_not_found medium"},
		{127, "", "./build: line 3: cc: not found\n", "command_not_found high"},
		{127, "", "sh: cc: not found\n", "command_not_found high"},
		{1, "", "ERROR: docker.io/library/app:9: not found\n", "process_error high"},
		{1, "", "push: user 5: not found\n", "process_error high"},
		{1, "ok: No such file or directory", "FAIL", "process_error high"},
	} {
		got := Classify(Ending{ExitCode: &c.exit, Stdout: c.stdout, Stderr: c.stderr})
		if string(got.Code)+" "+string(got.Confidence) != c.want || got.Retryable {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}

func TestBuiltInRulesPassTheValidator(t *testing.T) {
	s := pretend(t, windows)
	for _, rule := range builtInRules() {
		if err := s.examine(rule); err != nil {
			t.Errorf("%s: %v", rule.ID, err)
		}
	}
	for text, want := range map[string]string{
		`CD /D "C:\a b (x)" && go`: `Set-Location -LiteralPath 'C:\a b (x)' && go`, "cd /d é\r\nls": "Set-Location -LiteralPath 'é'\r\nls",
		`echo 'cd /d x'`: "", `cd /d "$a"`: "", `cd /d a b`: "", "cd /d -PassThru": "", "@'\ncd /d x\n'@": "",
	} {
		var notes Notes
		if got := notes.apply(builtInRules(), Pwsh, text); want == "" && got != text || want != "" && (got != want || len(notes.KnownIssues.Prevented) != 1) {
			t.Errorf("%q became %q, %+v", text, got, notes.KnownIssues)
		}
	}
}
