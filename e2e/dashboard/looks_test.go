//go:build hosts && linux

package dashboard

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"gangway/e2e/harness"
	"gangway/internal/ident"
	"gangway/internal/store"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of every page")

const (
	wide, narrow = 1280, 360

	overflow = `document.documentElement.scrollWidth - document.documentElement.clientWidth +
		$$(".card").reduce((cut, card) => cut + card.scrollWidth - card.clientWidth, 0)`
	unnamed = `$$("a, button, input, select, summary").filter((e) => !(e.textContent.trim() || e.ariaLabel || e.labels?.length)).map((e) => e.outerHTML)`
	// faint lists text whose contrast with what lies behind it is under WCAG's 4.5. A canvas mixes the layers.
	faint = `(() => {
		const paint = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true}), known = new Map();
		const luminance = (layers) => {
			if (!known.has(layers.join())) {
				for (paint.fillStyle of layers) paint.fillRect(0, 0, 1, 1);
				const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((v) => v / 255).map((v) => v <= .04045 ? v / 12.92 : ((v + .055) / 1.055) ** 2.4);
				known.set(layers.join(), .2126 * r + .7152 * g + .0722 * b + .05);
			}
			return known.get(layers.join());
		};
		const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
		return $$("body *").filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.data?.trim())).filter((e) => {
			const ratio = luminance(behind(e)) / luminance([getComputedStyle(e).color]);
			return Math.max(ratio, 1 / ratio) < 4.5;
		}).map((e) => e.outerHTML);
	})()`
)

// inspect checks the open page, wide and light, then narrow and dark.
func (b *tab) inspect(name string) {
	b.t.Helper()
	b.is(unnamed, "")
	for _, look := range []struct {
		width  int64
		scheme string
	}{{narrow, "dark"}, {wide, "light"}} {
		b.resize(look.width, 800)
		b.prefer(look.scheme)
		b.picture(fmt.Sprint(name, "-", look.width), chromedp.FullScreenshot(100))
		for _, check := range [][2]string{{overflow, "0"}, {faint, ""}} {
			if got := b.eval(check[0]); got != check[1] {
				b.t.Errorf("%s, %v: overflow or faint text: %.600s", name, look, got)
			}
		}
	}
}

func (b *tab) picture(name string, take chromedp.Action[[]byte]) {
	if *screenshots != "" {
		image, err := chromedp.Run(b.ctx, take)
		harness.Check(b.t, err)
		harness.Check(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), image, 0o644))
	}
}

func sections() []string {
	return []string{"", "calls", "events", "jobs", "tasks", "changes", "leases", "machines", "plugins"}
}

func TestEmptyPagesSayWhatToDo(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	b.watch(harness.NewMachine(t))
	for _, path := range append(sections(), "calls?q=nothing", "jobs/none") {
		b.open(path)
		b.is(`$(".empty strong").innerText != "" && $(".empty p").innerText != ""`, "true")
		b.inspect("empty-" + strings.NewReplacer("/", "-", "?q=", "-").Replace(path))
	}
	b.follow("footer button")
	b.inspect("empty-login")
}

func TestFullPagesFitAndCanBeRead(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	pages := workADay(m)
	b := newTab(t)
	b.watch(m)
	b.shows("#waiting", "gangway approve")
	b.picture("readme", chromedp.CaptureScreenshot())
	b.is(`["#activity .calls", "#activity .failed", "#tools .calls", "#health .succeeded"].map((bar) => $(bar.replace(" ", " rect")).getBoundingClientRect().height > 0)`, "true,true,true,true")
	for _, path := range sections() {
		pages = append(pages, [2]string{path, path})
	}
	for _, page := range pages {
		b.open(page[1])
		b.inspect("full-" + page[0])
		if page[0] == "plugins" {
			b.shows("main", "notes_write_file", "TRACKER_URL is not set")
		}
		if page[0] == "task" {
			b.shows("#evidence header", "blocked")
			b.shows("#events", "make install", `The check "unit" exited`)
			b.follow(`.heading a[href*="/traces/"]`)
			b.click("#timeline summary")
			b.inspect("full-trace")
		}
	}
}

// recordAnHour gives the charts a past, of made-up calls.
func recordAnHour(m *harness.Machine) {
	tools := []string{"read_file", "read_file", "read_file", "search_text", "search_text", "edit_file", "edit_file", "run_command", "list_files", "git_diff"}
	random := rand.New(rand.NewPCG(1, 2))
	var events []store.Event
	for age := 58; age > 0; age-- {
		for range int(9*math.Sin(float64(age)/3.5)) + random.IntN(12) {
			at := random.IntN(len(tools))
			e := store.Event{
				Time: time.Now().Add(-time.Duration(age) * time.Minute), Duration: time.Duration((1+at*at)*(500+random.IntN(1500))) * time.Microsecond,
				Type: store.ToolCompleted, Status: string(store.CallSucceeded), Tool: tools[at], Span: ident.Span{}.Run(ident.New("call")), Data: []byte(`{}`),
			}
			if random.IntN(25) == 0 {
				e.Type, e.Status = store.ToolFailed, string(store.CallFailed)
			}
			events = append(events, e)
		}
	}
	ledger := store.New(filepath.Join(m.Home, ".local", "state", "gangway"))
	harness.Check(m.T, errors.Join(ledger.AppendEvents(m.T.Context(), events...), ledger.Close()))
}

// workADay leaves something on every page, and returns the names and paths of some records.
func workADay(m *harness.Machine) [][2]string {
	const parser = "package parser\n\nimport \"strings\"\n\n// Lines splits a text.\nfunc Lines(text string) []string {\n\treturn strings.Split(text, \"\\n\")\n}\n"
	m.Write("parser/lines.go", parser)
	m.Delegating("[commands.unit]\nargv = [\"sh\", \"-c\", \"echo 'FAIL: TestLines: got 3 lines, want 2'; exit 1\"]\n" + fmt.Sprintf(`
[plugins.notes]
command = [%q, "stdio", "--state-dir", %q, "--workspace", %q]
tools = ["read_file", "search_text", "write_file"]
read_only = ["read_file", "search_text"]
[plugins.tracker]
command = ["sh", "-c", "echo 'TRACKER_URL is not set' >&2; exit 1"]
`, harness.Binary(m.T), m.Path("../notes-state"), m.T.TempDir())).Talking()
	// Pages leave the default paths out of the commands that they suggest.
	m.Write("../home/.config/gangway/config.toml", m.Read("../config.toml"))
	m.Env = slices.DeleteFunc(m.Env, func(variable string) bool { return strings.HasPrefix(variable, "GANGWAY_") })
	recordAnHour(m)
	gateway := m.Gateway()
	gateway.Enrol("laptop", harness.NewMachine(m.T))
	gateway.Admin("machine", "add", "build-box")

	s := m.Start()
	s.OK("list_plugins", args{"start": "notes"})
	s.Call("list_plugins", args{"start": "tracker"})
	failing := delegate(s, "Make the parser accept CRLF", `say 'Reading the parser.'; `+askToInstall+`
		sed -i 's/Split(text/Split(strings.ReplaceAll(text, "\\r", "")/' parser/lines.go; finish 'Lines now drops carriage returns. All tests pass.'`,
		args{"checks": []string{"unit"}, "allowed_scope": []string{"parser/**"}, "forbidden_scope": []string{"go.mod"}, "acceptance_criteria": []string{"A file saved on Windows gives the same lines"}})
	run(m, "", "approve", s.Await(failing).Run.PendingRequest.ID)
	s.Ends(failing, "blocked")
	s.Task("update_task", args{"task_id": failing, "action": "cancel"})
	s.Await(delegate(s, "Upgrade the YAML library", `use Bash '{"command":"go get -u go.yaml.in/yaml/v3","dangerouslyDisableSandbox":true}'`, nil))
	s.OK("claim_paths", args{"action": "claim", "paths": []string{"docs"}, "holder": "writer"})
	for _, query := range []string{"func Lines", "strings.Split", "package"} {
		s.OK("search_text", args{"query": query})
		s.OK("read_file", args{"path": "parser/lines.go"})
		s.OK("run_command", args{"command": "grep -rn '" + query + "' parser"})
	}
	s.Call("read_file", args{"path": "parser/words.go"})
	s.Call("run_command", args{"command": "git bisect log"})
	s.OK("write_file", args{"path": "watch.sh", "content": "seq -f 'ok  case %g' 40; echo 'watching for changes' >&2; sleep 600\n"})
	change := s.OK("edit_file", args{"path": "parser/lines.go", "edits": []args{{"old_text": "splits a text", "new_text": "splits a text at each line feed"}}})
	job := s.OK("run_command", args{"command": "sh watch.sh", "wait_ms": 0})
	return [][2]string{{"task", "tasks/" + failing}, {"job", "jobs/" + job.Field("job_id")}, {"change", "changes/" + change.Field("change_id")}}
}
