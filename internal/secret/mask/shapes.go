package mask

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Masked stands in for a secret that has no name.
const Masked = "[masked]"

const (
	// ShortestGuess keeps a setting such as "1" from being masked everywhere.
	ShortestGuess = 8
	longestFlag   = 64
	secretName    = `(?:secret|token|passw(?:or)?d|passphrase|credential|api[_-]?key|access[_-]?key|private[_-]?key|authorization|cookie)`
	// A quote that never closes may have been cut.
	secretValue = `(?:\\?"[^"]*"|'[^']*'|["']\S[^\n]*|(?:(?:bearer|basic|token) +)?[^\s"',;&]+)`
)

// shape is what one kind of secret looks like. Its first group stays, and the rest goes.
type shape struct {
	// signs are in lower case, and every match holds one. They spare most text the pattern.
	signs   []string
	pattern func() *regexp.Regexp
}

func newShape(pattern string, signs ...string) shape {
	return shape{signs, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

var (
	secretWords = []string{
		"secret", "token", "passwd", "password", "passphrase", "credential", "authorization", "cookie",
		"apikey", "api_key", "api-key", "accesskey", "access_key", "access-key", "privatekey", "private_key", "private-key",
	}
	shapes = sync.OnceValue(func() []shape {
		return []shape{
			newShape(`(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)`, "-----begin "),
			newShape(`(?i)(`+secretName+`[\w-]*\\?["']?[ \t]*[:=][ \t]*)`+secretValue, secretWords...),
			newShape(`(?i)(--[\w-]*`+secretName+`[\w-]* +)`+secretValue, secretWords...),
			newShape(`(_(?:KEY|PASS|PAT)=)`+secretValue, "_key=", "_pass=", "_pat="),
			newShape(`(?i)(\bbearer +)[\w.~+/=-]{8,}`, "bearer "),
			newShape(`(://[^\s/:@]*:)[^\s/]+@`, "://"),
			newShape(`( (?:-u|--user) +["']?[^\s:]+:)[^\s"']+`, "-u ", "--user "),
			newShape(`()\b(?:(?:sk|pk|rk)[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|AIza|eyJ)[\w.-]{16,}`,
				"k-", "k_", "gh", "github_pat_", "glpat-", "xox", "npm_", "hf_", "aiza", "eyj"),
			newShape(`()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`, "akia", "asia"),
		}
	})
)

func holdsAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// Shapes masks what looks like a secret: a token of a well-known form, a
// private key, a password in a URL, or the value that follows a secret's name.
func Shapes(text string) string {
	lower := strings.ToLower(text)
	for _, s := range shapes() {
		if holdsAny(lower, s.signs) {
			text = s.pattern().ReplaceAllString(text, "${1}"+Masked)
		}
	}
	return text
}

// Secretive reports whether the name of a variable, field or flag says that its value is a secret.
func Secretive(name string) bool {
	name = strings.ToLower(name)
	return holdsAny(name, secretWords) || strings.HasSuffix(name, "_key") || strings.HasSuffix(name, "_pass") || strings.HasSuffix(name, "_pat")
}

// InEnvironment returns the variables whose names say that they hold a secret.
func InEnvironment(env []string) (secrets []Secret) {
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); len(strings.TrimSpace(value)) >= ShortestGuess && Secretive(name) {
			secrets = append(secrets, Secret{Name: name, Value: []byte(value)})
		}
	}
	return secrets
}

// FlagValue returns the end of a command's word that is the value of a flag with a secret's name, or "".
func FlagValue(previous, word string) string {
	if takesSecret(previous) {
		return word
	}
	if flag, value, _ := strings.Cut(word, "="); takesSecret(flag) {
		return value
	}
	return ""
}

func takesSecret(word string) bool {
	return word == "--user" || strings.HasPrefix(word, "-") && len(word) <= longestFlag && !strings.ContainsAny(word, "= ") && Secretive(word)
}

// InArguments returns the values of a command's flags whose names say that they hold a secret.
func InArguments(argv []string) (secrets []Secret) {
	previous := ""
	for _, word := range argv {
		if value := FlagValue(previous, word); len(strings.TrimSpace(value)) >= ShortestGuess {
			secrets = append(secrets, Secret{Name: "argument", Value: []byte(value)})
		}
		previous = word
	}
	return secrets
}

// Text masks a whole text. A nil Set holds no secret.
func (s *Set) Text(text string) string {
	if s == nil {
		return text
	}
	var masked strings.Builder
	filter := s.Writer(&masked)
	_, _ = io.WriteString(filter, text) // A builder takes everything.
	_ = filter.Close()
	return masked.String()
}
