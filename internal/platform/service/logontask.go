package service

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// The settings undo defaults that would stop a task on battery or after three days, and slow it.
const taskFormat = `<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>%s, which replaces it.</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>%s</UserId></LogonTrigger></Triggers>
  <Principals><Principal id="User"><UserId>%[2]s</UserId><LogonType>InteractiveToken</LogonType><RunLevel>LeastPrivilege</RunLevel></Principal></Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="User"><Exec><Command>%s</Command><Arguments>%s</Arguments></Exec></Actions>
</Task>
`

// logonTask stands in for a Windows service, which would need an administrator
// and either the user's password or the rights of the system.
type logonTask struct{ task, user, file string }

func newLogonTask(name, dir string) (*Service, error) {
	owner, err := user.Current()
	if err != nil {
		return nil, err
	}
	// All users share one list of tasks.
	task := name + " for " + filepath.Base(owner.Username)
	file := filepath.Join(dir, "task.xml")
	return &Service{Manager: "schtasks", Name: task, File: file, dialect: logonTask{task, owner.Username, file}}, nil
}

func (l logonTask) render(argv []string) (string, error) {
	words := make([]string, len(argv))
	for i, word := range argv {
		// The scheduler expands %NAME% and $(Arg0), and has no escape for either.
		if strings.ContainsAny(word, `%"`) || strings.Contains(word, "$(") || strings.HasSuffix(word, `\`) {
			return "", unwritable(word, `%, $(, a quote or a final \`)
		}
		words[i] = html.EscapeString(`"` + word + `"`)
	}
	return fmt.Sprintf(taskFormat, marker, html.EscapeString(l.user), words[0], strings.Join(words[1:], " ")), nil
}

func (l logonTask) control(ctx context.Context, verb string, more ...string) error {
	return control(ctx, "Look for the task in Task Scheduler.", "schtasks", append([]string{verb, "/TN", l.task}, more...)...)
}

// register hands over a copy in UTF-16, which is what schtasks reads.
func (l logonTask) register(ctx context.Context) error {
	content, err := os.ReadFile(l.file)
	if err != nil {
		return err
	}
	content = append([]byte(`<?xml version="1.0" encoding="UTF-16"?>`), content...)
	if content, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(content); err != nil {
		return err
	}
	wide := l.file + ".utf16"
	if err := os.WriteFile(wide, content, 0o600); err != nil {
		return err
	}
	defer func() { _ = os.Remove(wide) }() // The next install overwrites it.
	return l.control(ctx, "/Create", "/F", "/XML", wide)
}

func (l logonTask) unregister(ctx context.Context) error { return l.control(ctx, "/Delete", "/F") }
func (l logonTask) start(ctx context.Context) error      { return l.control(ctx, "/Run") }
func (l logonTask) stop(ctx context.Context) error       { return l.control(ctx, "/End") }
