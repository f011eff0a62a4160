//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"gangway/internal/browser"
	"gangway/internal/config"
)

const playwrightMCP = "Playwright MCP"

// browserTask starts on a page that it has not seen, and ends by checking what the page says.
type browserTask struct {
	name, path string
	do         func(*browserUser)
}

var browserTasks = []browserTask{
	{"read an article", "/guide", func(u *browserUser) { u.read("The guarantee lasts 7 years.") }},
	{"send a form", "/join", func(u *browserUser) {
		fields := []formField{
			{role: "textbox", name: "Name", value: "Zoë"}, {role: "textbox", name: "Email", value: "zoe@example.com"},
			{role: "textbox", name: "City", value: "Lima"}, {role: "combobox", name: "Plan", value: "Team"}, {role: "checkbox", name: "Agree", value: "true"},
		}
		for i, f := range fields {
			fields[i].ref = u.find(f.role, f.name)
		}
		u.call(u.fillForm(fields))
		u.call(u.click(u.find("button", "Send")))
		u.confirm("Welcome Zoë, zoe@example.com, Lima, Team, on")
	}},
	{"search, and follow a result", "/search", func(u *browserUser) {
		u.call(u.enter(u.find("searchbox", "Product"), "lamp", true))
		u.call(u.click(u.find("link", "lamp model 7")))
		u.confirm("Price: 79 euros")
	}},
	{"use one of 5,000 rows", "/orders", func(u *browserUser) {
		u.call(u.click(u.findInRow("Order 4321", "button", "Ship")))
		u.confirm("Shipped number 4321")
	}},
	{"pay in a frame, with a dialog", "/checkout", func(u *browserUser) {
		u.call(u.enter(u.find("textbox", "Voucher"), "SPRING", false))
		u.call(u.click(u.find("button", "Pay")))
		u.call(u.acceptDialog())
		u.confirm("Paid with SPRING")
	}},
}

func measureBrowser(l *lab) ([]row, error) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		return nil, errors.New("chromium is not on PATH")
	}
	site := shop()
	defer site.Close()
	// The path of a Unix socket is short.
	state, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	defer func() {
		_, _ = browser.New(state, config.Browser{}).Stop(context.Background()) // It also exits when idle.
		_ = os.RemoveAll(state)
	}()
	ours, tab, err := l.browsing(state)
	if err != nil {
		return nil, err
	}
	flags := []string{playwrightPeer.script(l.cache), "--headless", "--executable-path", chromium, "--viewport-size", "1280x800"}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	theirs, err := l.start(l.command(l.files, "node", flags...))
	if err != nil {
		return nil, err
	}

	rounds := min(l.rounds, 7)
	var times, sizes []row
	for _, task := range browserTasks {
		took := row{work: "Browser: " + task.name, peer: playwrightMCP, unit: ms}
		size := row{work: "Its replies", peer: playwrightMCP, unit: "bytes"}
		by := func(s *server, tools browserTools, bytes *[]sample) trial {
			return func() (sample, error) {
				u := &browserUser{browserTools: tools, server: s}
				u.call(u.navigate(site.URL + task.path))
				task.do(u)
				*bytes = append(*bytes, sample{value: u.bytes})
				// Off the clock, so that no task pays for the page of the one before.
				leaving := &browserUser{browserTools: tools, server: s}
				leaving.call(leaving.navigate("about:blank"))
				return sample{value: u.time}, errors.Join(u.err, leaving.err)
			}
		}
		if err := took.compare(rounds, by(ours, gangwayTools(tab), &size.ours), by(theirs, playwrightTools(), &size.theirs)); err != nil {
			return nil, err
		}
		size.ours, size.theirs = size.ours[1:], size.theirs[1:]
		times, sizes = append(times, took), append(sizes, size)
	}
	rows := []row{sum("Five browser tasks", 0.7, times), sum("Their replies", 0.5, sizes)}
	memory, err := browserMemory(ours, theirs, state)
	rows = append(rows, memory)
	for i := range times {
		rows = append(rows, times[i], sizes[i])
	}
	return rows, err
}

// browsing starts a server with a managed browser, and opens a tab.
func (l *lab) browsing(state string) (s *server, tab string, err error) {
	cmd := l.command(l.files, filepath.Join(l.cache, "gangway"), "stdio", "--workspace", l.files, "--profile", "full", "--toolsets", "browser")
	cmd.Env = append(cmd.Env, "GANGWAY_STATE_DIR="+state)
	if s, err = l.start(cmd); err != nil {
		return nil, "", err
	}
	text, _, err := s.call("browser_tabs", object{"action": "open"})
	if err != nil {
		return nil, "", err
	}
	var opened browser.TabInfo
	err = json.Unmarshal([]byte(text), &opened)
	return s, opened.ID, err
}

// sum adds up rows, round by round.
func sum(work string, limit float64, parts []row) row {
	rounds := len(parts[0].ours)
	total := row{work: work, peer: parts[0].peer, unit: parts[0].unit, limit: limit, ours: make([]sample, rounds), theirs: make([]sample, rounds)}
	for _, part := range parts {
		for i := range rounds {
			total.ours[i].value += part.ours[i].value
			total.theirs[i].value += part.theirs[i].value
		}
	}
	return total
}

func browserMemory(ours, theirs *server, state string) (row, error) {
	pid, err := browserSupervisor(state)
	if err != nil {
		return row{}, err
	}
	supervisor, supervisorErr := memoryOf(pid, "VmHWM")
	our, ourErr := ours.memory("VmHWM")
	their, theirErr := theirs.memory("VmHWM")
	return row{
		work: "Peak memory during them, without the browser", peer: playwrightMCP, unit: mib, limit: 0.5,
		ours: []sample{{value: our.value + supervisor.value}}, theirs: []sample{their},
	}, errors.Join(supervisorErr, ourErr, theirErr)
}

// browserSupervisor finds it by its arguments, since it is nobody's child.
func browserSupervisor(state string) (pid int, err error) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline") // The pattern is valid.
	for _, file := range files {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), browser.SupervisorCommand+"\x00"+state+"\x00") {
			return strconv.Atoi(filepath.Base(filepath.Dir(file)))
		}
	}
	return 0, fmt.Errorf("no browser supervisor runs for %s", state)
}
