package shell

import (
	"runtime"
	"slices"
	"strings"
	"unicode/utf16"
)

// The longest command lines of Windows and of cmd, in UTF-16 units, less room for the flags.
const (
	maxWindowsLine = 32000
	maxCmdLine     = 8000
)

// arguments load no profile: one could print, prompt or replace PATH.
func arguments(system, path string, c Command) ([]string, error) {
	argv, text := []string{path}, c.Text
	switch c.Shell {
	case Pwsh, WindowsPowerShell:
		argv = append(argv, "-NoLogo", "-NoProfile")
		if !c.Interactive {
			argv = append(argv, "-NonInteractive")
		}
		if system == windows {
			argv = append(argv, "-ExecutionPolicy", "Bypass")
		}
		argv, text = append(argv, "-Command"), powerShellScript(text)
	case Cmd:
		argv, text = append(argv, "/d", "/v:off", "/s", "/c"), cmdLine(path, text)
	case Sh, Bash:
		if c.Shell == Bash {
			// Even with -c, bash reads ~/.bashrc if it believes that sshd started it.
			argv = append(argv, "--norc")
		}
		if argv = append(argv, "-c", "--"); system == windows {
			text = gitBashScript(text)
		}
	}
	switch {
	case len(text) > maxTextBytes:
		return nil, tooLong("128 KiB")
	case c.Shell == Cmd && utf16Length(text) > maxCmdLine:
		return nil, tooLong("8,000 characters")
	case system == windows && utf16Length(text) > maxWindowsLine:
		return nil, tooLong("32,000 characters")
	}
	if c.Shell == Sh || c.Shell == Bash {
		// As $0, the bare name starts the shell's messages. Its path there would read as one that was refused.
		return append(argv, text, string(c.Shell)), nil
	}
	return append(argv, text), nil
}

func utf16Length(text string) int { return len(utf16.Encode([]rune(text))) }

// defaults are the variables that a command gets unless it has them.
func defaults(system string, c Command) (env []string) {
	unless := func(entry string, others ...string) {
		name, _, _ := strings.Cut(entry, "=")
		if !slices.ContainsFunc(append(others, name), func(name string) bool { return variable(system, c.Env, name) != "" }) {
			env = append(env, entry)
		}
	}
	switch system {
	case windows:
		// Python writes to a pipe in the ANSI code page, whatever the console's is.
		unless("PYTHONIOENCODING=utf-8")
	case "darwin":
		unless("LC_CTYPE=UTF-8", "LANG", "LC_ALL")
	default:
		unless("LANG=C.UTF-8", "LC_CTYPE", "LC_ALL")
	}
	if c.Shell == Pwsh {
		unless("POWERSHELL_TELEMETRY_OPTOUT=1")
		unless("POWERSHELL_UPDATECHECK=Off")
	}
	return env
}

const (
	powerShellSetUp = `$ProgressPreference='SilentlyContinue';$OutputEncoding=[Text.UTF8Encoding]::new($false);` +
		`try{[Console]::OutputEncoding=$OutputEncoding;[Console]::InputEncoding=$OutputEncoding}catch{$Error.Clear()};` +
		`if(Test-Path Variable:PSStyle){$PSStyle.OutputRendering='PlainText'};$global:LASTEXITCODE=0;$gangwayOK=$true;`
	// The text is parsed alone first, so that its syntax errors are its own. A
	// script block hides how its last statement ended, so a line after that notes it.
	powerShellParse = `;try{$gangwayBlock=[scriptblock]::Create($gangwayText)}` +
		`catch{[Console]::Error.WriteLine('ParserError: '+$_.Exception.GetBaseException().Message);exit 1};` +
		`if($gangwayBlock.Ast.EndBlock.Unnamed){$gangwayBlock=[scriptblock]::Create($gangwayText+[char]10+[char]10+'$gangwayOK=$?')};`
	// $? stays true when a program fails in a function or a loop, so the last
	// program's failure counts too, unless the text has looked at it.
	powerShellStrict = `if($LASTEXITCODE){$gangwayOK=$false};`
	// exit would drop a table that is still being laid out. Windows PowerShell
	// takes a program's redirected stderr for a failure, which is the last test.
	powerShellExit = `if(!$gangwayOK){$Host.SetShouldExit($(` +
		`if($LASTEXITCODE){$LASTEXITCODE}elseif($Error.Count -and $Error[0].FullyQualifiedErrorId -like 'NativeCommandError*'){0}else{1}))}`
)

var handlesFailure = &pattern{source: `(?i)LASTEXITCODE|\$\?|\|\||PSNativeCommandUseErrorActionPreference`}

// powerShellScript holds no double quote, because PowerShell on Windows has
// its own ideas about those on a command line. The text travels as a string,
// which stays legible in a process list, unlike -EncodedCommand.
func powerShellScript(text string) string {
	literal := quotePowerShell(strings.NewReplacer("~", "~t", `"`, "~q").Replace(text)) + `.Replace('~q',[string][char]34).Replace('~t','~')`
	run := ". $gangwayBlock;if(!$?){$gangwayOK=$false};"
	// PowerShell reads standard input only for a command that names $input.
	if slices.Contains(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r != '$' && !isWordRune(r) }), "$input") {
		run = "$input|" + run
	}
	if code, _ := maskPowerShell(text); !handlesFailure.in(code) {
		run += powerShellStrict
	}
	return powerShellSetUp + "$gangwayText=" + literal + powerShellParse + run + powerShellExit
}

func quotePowerShell(text string) string {
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(text) + "'"
}

// Word is text as one argument that a person can paste into this system's usual shell.
func Word(text string) string {
	switch {
	case text != "" && strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=:./") == "":
		return text
	case runtime.GOOS == "windows":
		return quotePowerShell(text)
	}
	return quotePOSIX(text)
}

func quotePOSIX(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// gitBashScript hides the characters that Git Bash reads from a Windows command line by rules of its own.
func gitBashScript(text string) string {
	return "eval -- $'" + strings.NewReplacer(`\`, `\x5c`, `"`, `\x22`, "'", `\x27`, "\r", `\x0d`, "\n", `\x0a`).Replace(text) + "'"
}

// cmdLine runs text in a second cmd, which starts with the code page already
// at UTF-8. Carets carry the text through the first. One after a percent sign
// keeps that cmd from finding a variable there.
func cmdLine(path, text string) string {
	var escaped strings.Builder
	previous := rune(0)
	for _, r := range `"` + strings.TrimSpace(text) + `"` {
		if previous == '%' || strings.ContainsRune(`^&|<>()"%`, r) {
			escaped.WriteByte('^')
		}
		escaped.WriteRune(r)
		previous = r
	}
	// By path, because cmd looks in the current folder first.
	chcp := path[:strings.LastIndex(path, `\`)+1] + "chcp.com"
	return `"` + chcp + `" 65001 <nul >nul 2>&1 & "` + path + `" /d /v:off /s /c ` + escaped.String()
}
