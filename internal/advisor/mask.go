package advisor

import (
	"encoding/json"
	"os"
	"slices"
	"strings"

	"gangway/internal/charset"
	"gangway/internal/secret/mask"
)

const (
	maxTextBytes = 4096
	maxItems     = 50
)

// masker hides the secrets that Gangway knows, and what looks like one.
type masker struct {
	known *mask.Set
	home  string
}

func (a *Advisor) masker() masker {
	secrets := slices.Concat([]mask.Secret{{Value: []byte(a.key)}}, mask.InEnvironment(os.Environ()), a.resources.Secrets())
	for i := range secrets {
		secrets[i].Name = "secret"
	}
	m := masker{known: mask.NewSet(secrets...)}
	m.home, _ = os.UserHomeDir() // Then there is none to hide.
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
	text = mask.Shapes(m.known.Text(text))
	if len(m.home) > 1 {
		text = strings.ReplaceAll(text, m.home+string(os.PathSeparator), "~/")
	}
	if len(text) > maxTextBytes {
		const mark = " [cut]"
		return charset.Head(text, maxTextBytes-len(mark)) + mark
	}
	return text
}
