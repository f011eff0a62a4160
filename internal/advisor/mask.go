package advisor

import (
	"encoding/json"
	"io"
	"os"
	"regexp"
	"strings"

	"gangway/internal/charset"
	"gangway/internal/policy"
	"gangway/internal/secret/mask"
)

const (
	maxTextBytes = 4096
	maxItems     = 50
	// shortestSecret keeps a setting such as "1" from being masked everywhere.
	shortestSecret = 8
	secretName     = `(?:secret|token|passw(?:or)?d|passphrase|credential|api[_-]?key|access[_-]?key|private[_-]?key|authorization|cookie)`
)

// masker hides the secrets that Gangway knows, and what looks like one.
type masker struct {
	known *mask.Set
	// Each shape keeps its first group, and loses the rest.
	shapes []*regexp.Regexp
	home   string
}

func (a *Advisor) masker() masker {
	secrets := []mask.Secret{{Name: "secret", Value: []byte(a.key)}}
	isSecret := regexp.MustCompile(`(?i)` + secretName + `|_(?:key|pass|pat)$`)
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); len(value) >= shortestSecret && isSecret.MatchString(name) {
			secrets = append(secrets, mask.Secret{Name: "secret", Value: []byte(value)})
		}
	}
	resources, _ := a.resources.List() // No task can have been given a resource that cannot be read.
	for _, resource := range resources {
		authority := policy.Authority{Account: policy.LocalAccount, Profile: policy.Full}
		if len(resource.Grant.Folders) > 0 {
			authority.Workspace = resource.Grant.Folders[0]
		}
		if value, err := a.resources.Read(resource.Name, authority); err == nil {
			secrets = append(secrets, mask.Secret{Name: "secret", Value: value.Bytes()})
		}
	}
	m := masker{known: mask.NewSet(secrets...)}
	m.home, _ = os.UserHomeDir() // Then there is none to hide.
	const value = `(?:\\?"[^"]*"|'[^']*'|(?:(?:bearer|basic|token) +)?[^\s"',;&]+)`
	for _, shape := range []string{
		`(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)`,
		`(?i)(` + secretName + `[\w-]*\\?["']?[ \t]*[:=][ \t]*)` + value,
		`(?i)(--[\w-]*` + secretName + `[\w-]* +)` + value,
		`(?i)(\bbearer +)[\w.~+/=-]{8,}`,
		`(://[^\s/:@]*:)[^\s/]+@`,
		`( (?:-u|--user) +["']?[^\s:]+:)[^\s"']+`,
		`()\b(?:(?:sk|pk|rk)[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|AIza|eyJ)[\w.-]{16,}`,
		`()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`,
	} {
		m.shapes = append(m.shapes, regexp.MustCompile(shape))
	}
	return m
}

// fit masks every text in a value, and then cuts it, so that no cut leaves half a secret.
func (m masker) fit(state any) (tree any) {
	encoded, _ := json.Marshal(state) // It holds only text and flags.
	_ = json.Unmarshal(encoded, &tree)
	return m.walk(tree)
}

func (m masker) walk(tree any) any {
	switch node := tree.(type) {
	case string:
		return m.text(node)
	case []any:
		node = node[:min(len(node), maxItems)]
		for i, item := range node {
			node[i] = m.walk(item)
		}
		return node
	case map[string]any:
		for key, item := range node {
			node[key] = m.walk(item)
		}
	}
	return tree
}

func (m masker) text(text string) string {
	var masked strings.Builder
	filter := m.known.Writer(&masked)
	_, _ = io.WriteString(filter, text) // A builder takes everything.
	_ = filter.Close()
	text = masked.String()
	for _, shape := range m.shapes {
		text = shape.ReplaceAllString(text, "${1}[masked]")
	}
	if len(m.home) > 1 {
		text = strings.ReplaceAll(text, m.home+string(os.PathSeparator), "~/")
	}
	if len(text) > maxTextBytes {
		const mark = " [cut]"
		return charset.Head(text, maxTextBytes-len(mark)) + mark
	}
	return text
}
