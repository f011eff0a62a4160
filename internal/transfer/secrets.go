package transfer

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gangway/internal/secret/mask"
)

// gap stands where a secret was and nothing else can supply it. It is valid in an address.
const gap = "LEFT-OUT"

// scrubber takes secrets out of a bundle. A variable or a header goes unless it
// is plainly a setting. Any other text loses what looks like a secret.
type scrubber struct {
	*Bundle
	// known are the values to look for where nothing marks them.
	known                                     []mask.Secret
	resources                                 map[string]bool
	address, login, word, joined, placeholder *regexp.Regexp
}

func (b *Bundle) leaveSecretsOut(resources []mask.Secret) {
	s := &scrubber{
		Bundle: b, resources: map[string]bool{},
		address:     regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.-]*://[^\s"'<>]+`),
		login:       regexp.MustCompile(`(?:^|[\s=])[\w.%+-]+:[^\s/]\S*@[\w(/\[]\S*`),
		word:        regexp.MustCompile(`[A-Za-z0-9_+-]{16,}`),
		joined:      regexp.MustCompile(`(?:^|\s)-p[^\s;]{4,}`),
		placeholder: regexp.MustCompile(`\{\{resource:[\w.-]+\}\}|\{[A-Za-z_][\w-]*\}`),
	}
	for _, resource := range resources {
		s.remember(string(resource.Value))
	}
	for _, id := range sorted(below(b.Workers, "profiles")) {
		s.passOn(id, below(b.Workers, "profiles", id))
	}
	rewrite(nil, b.parts(), s.scrub)
	known := mask.NewSet(s.known...)
	rewrite(nil, b.parts(), func(k key, _, text string) string {
		if masked := known.Text(text); masked != text && !k.isPattern() {
			s.blank(k)
			return strings.ReplaceAll(masked, "[resource:"+gap+"]", gap)
		}
		return text
	})
}

func (s *scrubber) remember(value string) {
	if len(strings.TrimSpace(value)) >= mask.ShortestGuess {
		s.known = append(s.known, mask.Secret{Name: gap, Value: []byte(value)})
	}
}

func (b *Bundle) omit(k key, format string, args ...any) {
	if omission := (Omission{k.String(), fmt.Sprintf(format, args...)}); !slices.Contains(b.LeftOut, omission) {
		b.LeftOut = append(b.LeftOut, omission)
	}
}

func (s *scrubber) blank(k key) string {
	s.omit(k, "Write it in place of %s.", gap)
	return gap
}

// resource stands in for a plugin's secret, so that it need never be in a file again.
func (s *scrubber) resource(k key) string {
	base := strings.Join(strings.FieldsFunc(strings.ToLower("plugin-"+k[2]+"-"+k[len(k)-1]), notInName), "-")
	base = base[:min(len(base), 60)]
	name := base
	for n := 2; s.resources[name]; n++ {
		name = fmt.Sprint(base, "-", n)
	}
	s.resources[name] = true
	s.omit(k, addResource, name)
	return "{{resource:" + name + "}}"
}

const (
	addResource    = "Run: gangway resource add %s"
	exportVariable = "Set %s in the environment that starts Gangway."
)

// passOn moves a worker's secret variables from env to pass_env.
func (s *scrubber) passOn(id string, profile table) {
	env := below(profile, "env")
	for _, name := range sorted(env) {
		if !s.isSetting(name, fmt.Sprint(env[name])) {
			passed, _ := profile["pass_env"].([]any)
			profile["pass_env"] = append(passed, name)
			delete(env, name)
			s.omit(key{inWorkers, "profiles", id, "env", name}, exportVariable, name)
		}
	}
}

func (s *scrubber) scrub(k key, previous, text string) string {
	name := k[len(k)-1]
	blank, resource := func() string { return s.blank(k) }, func() string { return s.resource(k) }
	switch {
	case k.isPattern(), k.under("worker_profiles.profiles.*.env", "known_issues.rules.validated_sha256"):
		return text
	case k.under("config.sandbox.env"):
		if name, value, given := strings.Cut(text, "="); given && !s.isSetting(name, value) {
			s.omit(k, exportVariable, name)
			return name
		}
		return text
	case k.under("config.plugins.*.env", "config.plugins.*.headers"):
		return s.variable(name, text, resource)
	case k.under("plugin_definitions.*.headers", "plugin_definitions.*.tools.*.headers"):
		return s.variable(name, text, blank)
	case k.under("config.plugins.*.url"):
		return s.addresses(text, resource)
	case k.isArgv():
		return s.argument(previous, text, blank)
	case k.under("plugin_definitions.*.tools.*.query", "plugin_definitions.*.tools.*.form", "plugin_definitions.*.tools.*.body",
		"manifests.*.metadata", "manifests.*.capabilities"):
		return s.argument("--"+name, text, blank)
	case k.under("plugin_definitions.*.tools.*.arguments.*.default"):
		return s.argument("--"+k[len(k)-2], text, blank)
	case k.under("plugin_definitions.*.tools.*.request"):
		return s.randomWords(text, blank)
	}
	return s.prose(text, blank)
}

// variable keeps a scheme such as Bearer.
func (s *scrubber) variable(name, value string, fill func() string) string {
	scheme, rest, _ := strings.Cut(value, " ")
	if !slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) || rest == "" {
		scheme, rest = "", value
	}
	if s.isTemplate(rest) || s.isSetting(name, rest) {
		return value
	}
	return strings.TrimPrefix(scheme+" "+fill(), " ")
}

func (s *scrubber) isTemplate(text string) bool {
	return s.placeholder.MatchString(text) && !strings.ContainsFunc(s.placeholder.ReplaceAllString(text, ""), isAlphanumeric)
}

// isSetting reports whether a variable or a header plainly holds no secret.
func (s *scrubber) isSetting(name, value string) bool {
	_, notNumber := strconv.ParseFloat(value, 64)
	switch {
	case value == "", isPath(value):
		return true
	case secretive(name):
		s.remember(value)
		return false
	case s.argument("", value, func() string { return gap }) != value:
		return false
	case notNumber == nil && len(value) <= 5, slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, strings.ToLower(value)),
		s.address.FindString(value) == value:
		return true
	}
	last := name[strings.LastIndexAny(name, "_-")+1:]
	return slices.Contains(strings.Fields("level log debug env mode model provider region lang tz path home dir host version proxy"), strings.ToLower(last)) ||
		slices.Contains([]string{"Accept", "Accept-Language", "Content-Type", "User-Agent"}, http.CanonicalHeaderKey(name))
}

func isPath(text string) bool {
	_, err := os.Lstat(text)
	return err == nil && filepath.IsAbs(text) || (strings.HasPrefix(text, homeMark) || strings.HasPrefix(text, "~/")) && !strings.ContainsAny(text, "=\n")
}

// secretive takes more names for a secret's than a log does, since a wrong guess here is listed.
func secretive(name string) bool {
	name = "_" + strings.ReplaceAll(strings.ToLower(name), "-", "_")
	return mask.Secretive(strings.ReplaceAll(name, "_tokens", "")) ||
		slices.ContainsFunc([]string{"_auth", "_pwd", "_pin", "_sig", "_signature", "_dsn"}, func(end string) bool { return strings.HasSuffix(name, end) })
}

func (s *scrubber) argument(previous, word string, fill func() string) string {
	name, value, assigns := strings.Cut(word, "=")
	flag := strings.HasPrefix(previous, "-") && !strings.ContainsAny(previous, "= ") && !strings.HasPrefix(word, "--")
	switch {
	case isPath(word), s.isTemplate(word), assigns && isPath(value) && !strings.ContainsFunc(name, notInName):
		return word
	case flag && (previous == "-H" || previous == "--header") && strings.Contains(word, ":"):
		name, value, _ = strings.Cut(word, ":")
		if kept := s.variable(name, strings.TrimSpace(value), fill); kept != strings.TrimSpace(value) {
			return name + ": " + kept
		}
		return word
	case flag && (secretive(previous) || (previous == "-u" || previous == "--user") && strings.Contains(word, ":")):
		s.remember(word)
		return fill()
	case assigns && !strings.ContainsFunc(name, notInName) && (secretive(name) || name == strings.ToUpper(name) && !strings.Contains(value, " ")):
		if kept := s.variable(name, value, fill); kept != value {
			return name + "=" + kept
		}
		return word
	}
	word = s.bareLogins(word, fill)
	// MySQL's clients take a password as -pTEXT. Flags that start so have no digit, and ports no letter.
	word = s.joined.ReplaceAllStringFunc(word, func(match string) string {
		if space, rest, _ := strings.Cut(match, "-p"); strings.ContainsFunc(rest, unicode.IsDigit) && strings.ContainsFunc(rest, unicode.IsLetter) && !strings.Contains(rest, "=") {
			return space + "-p" + fill()
		}
		return match
	})
	return s.randomWords(s.prose(word, fill), fill)
}

// bareLogins takes the password from user:password@host, as proxies and databases are often named.
// An image's name:tag@digest and a package's npm:name@version look the same.
func (s *scrubber) bareLogins(text string, fill func() string) string {
	return s.login.ReplaceAllStringFunc(text, func(match string) string {
		user, rest, _ := strings.Cut(match, ":")
		at := strings.LastIndexByte(rest, '@')
		if strings.HasPrefix(rest[at:], "@sha256:") || slices.Contains([]string{"npm", "jsr"}, strings.TrimLeft(user, " =")) || s.isTemplate(rest[:at]) {
			return match
		}
		return user + ":" + fill() + rest[at:]
	})
}

func (s *scrubber) prose(text string, fill func() string) string {
	text = s.addresses(text, fill)
	// The mask takes the quotes too, which JSON in an argument needs.
	masked := strings.NewReplacer(`":`+mask.Masked, `":"`+gap+`"`, `": `+mask.Masked, `": "`+gap+`"`, mask.Masked, gap).Replace(mask.Shapes(text))
	if masked != text {
		fill()
	}
	return masked
}

// addresses takes the password, and any token in the path or the query, from each URL.
func (s *scrubber) addresses(text string, fill func() string) string {
	return s.address.ReplaceAllStringFunc(text, func(address string) string {
		scheme, rest, _ := strings.Cut(address, "://")
		if at := strings.LastIndexByte(rest, '@'); at >= 0 && isLogin(rest[:at]) {
			rest = fill() + rest[at:]
		}
		rest, query, asks := strings.Cut(rest, "?")
		segments, fields := strings.Split(rest, "/"), strings.Split(query, "&")
		for i, segment := range segments {
			if i > 0 && !s.isTemplate(segment) && (looksRandom(segment) || mask.Shapes(segment) != segment) {
				segments[i] = fill()
			}
		}
		if address = scheme + "://" + strings.Join(segments, "/"); !asks {
			return address
		}
		for i, field := range fields {
			if name, value, given := strings.Cut(field, "="); !given && looksRandom(field) {
				fields[i] = fill()
			} else if value != "" && !s.isTemplate(value) && (secretive(name) || looksRandom(value) || mask.Shapes(value) != value) {
				fields[i] = name + "=" + fill()
			}
		}
		return address + "?" + strings.Join(fields, "&")
	})
}

// isLogin tells what precedes an address's @ from a host and a path. People leave / and ? in passwords unescaped.
func isLogin(text string) bool {
	user, password, paired := strings.Cut(text, ":")
	afterPort := strings.TrimLeft(password, "0123456789")
	isPort := afterPort != password && strings.IndexAny(afterPort, "/?") == 0
	return !strings.ContainsAny(user, "/?[") && (paired && !isPort || looksRandom(user))
}

func (s *scrubber) randomWords(text string, fill func() string) string {
	return s.word.ReplaceAllStringFunc(text, func(word string) string {
		if looksRandom(word) {
			return fill()
		}
		return word
	})
}

// looksRandom holds for a long text that keeps changing between digits and letters, or to upper case.
func looksRandom(text string) bool {
	changes, last := 0, ' '
	for _, r := range text {
		if isAlphanumeric(r) && isAlphanumeric(last) && (unicode.IsDigit(r) != unicode.IsDigit(last) || unicode.IsUpper(r) && unicode.IsLower(last)) {
			changes++
		}
		last = r
	}
	return len(text) >= 16 && changes >= 5
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
