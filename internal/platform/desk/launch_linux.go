package desk

import (
	"context"
	"net/url"
	"os"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

// Launch cannot honour Background: the window manager decides who gets the keyboard.
func (*linuxDesktop) Launch(_ context.Context, launch Launch) error {
	argv, dir := []string{launch.Executable}, ""
	if launch.Target != "" {
		argv = append(argv, launch.Target)
	}
	if launch.Executable == "" {
		entry, err := readEntry(launch.Program.Path)
		if err != nil {
			return fault.FromOS(err, launch.Program.ID)
		}
		if argv, err = entry.command(launch.Program.Path, launch.Target); err != nil {
			return err
		}
		dir = entry["Path"]
	}
	if dir == "" {
		dir, _ = os.UserHomeDir() // Without one, it starts where this process is.
	}
	// Chromium, Qt and Firefox publish their elements only when asked to.
	env := append(os.Environ(), "ACCESSIBILITY_ENABLED=1", "QT_LINUX_ACCESSIBILITY_ALWAYS_ON=1", "GNOME_ACCESSIBILITY=1")
	path, err := proc.Find(argv[0], "", env)
	if err == nil {
		err = proc.Spawn(path, argv[1:], dir, env)
	}
	if err != nil {
		return fault.New(fault.ExecutionFailed, "launch_failed", "The application's program is missing or cannot be run.").
			WithHint("Check that it opens from the desktop's menu.").WithCause(err)
	}
	return nil
}

// command is the entry's Exec line with its field codes filled in. No shell reads it.
func (e desktopEntry) command(path, target string) ([]string, error) {
	words, closed := splitExec(e["Exec"])
	if !closed || len(words) == 0 {
		return nil, badEntry("its Exec line is empty or has an open quote")
	}
	file := target
	if address, err := url.Parse(target); err == nil && address.Scheme == "file" {
		file = address.Path
	}
	fill := strings.NewReplacer("%%", "%", "%f", file, "%F", file, "%u", target, "%U", target, "%c", e.name(), "%k", path,
		"%i", "", "%d", "", "%D", "", "%n", "", "%N", "", "%v", "", "%m", "")
	findTarget := strings.NewReplacer("%%", "", "%f", "\x00", "%F", "\x00", "%u", "\x00", "%U", "\x00")
	argv, placed := words[:1:1], target == ""
	for _, word := range words[1:] {
		takesTarget := strings.Contains(findTarget.Replace(word), "\x00")
		placed = placed || takesTarget
		switch filled := fill.Replace(word); {
		case takesTarget && target != "" && strings.ContainsAny(word, " \t\n;|&"):
			// As in sh -c "edit %f", where a file's name would become code.
			return nil, badEntry("its Exec line puts the target inside a script")
		case word == "%i" && e["Icon"] != "":
			argv = append(argv, "--icon", e["Icon"])
		case filled != "" || word == "":
			argv = append(argv, filled)
		}
	}
	if !placed {
		argv = append(argv, file)
	}
	return argv, nil
}

func badEntry(why string) error {
	return fault.New(fault.InvalidRequest, "bad_desktop_entry", "The application's desktop entry cannot be used: %s.", why).
		WithHint("Give the path of its program instead.")
}

// splitExec takes single quotes too: the specification has none, but menus accept them.
func splitExec(line string) (words []string, closed bool) {
	var word strings.Builder
	var quote rune
	inWord, escaped := false, false
	for _, char := range line + " " {
		switch {
		case escaped:
			if quote != 0 && !strings.ContainsRune("\"`$\\", char) {
				word.WriteByte('\\')
			}
			word.WriteRune(char)
			escaped = false
		case char == '\\' && quote != '\'':
			inWord, escaped = true, true
		case quote != 0 && char == quote:
			quote = 0
		case quote == 0 && (char == '"' || char == '\''):
			inWord, quote = true, char
		case quote == 0 && (char == ' ' || char == '\t'):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
		default:
			word.WriteRune(char)
			inWord = true
		}
	}
	return words, !inWord
}
