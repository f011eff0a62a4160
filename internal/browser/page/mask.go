package page

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"gangway/internal/secret/mask"
)

const (
	dots = "••••"
	// shortestEcho is the shortest password that is masked outside its field too.
	// Masking a shorter one would garble the page, and so give it away.
	shortestEcho  = 6
	keptPasswords = 16
)

// spellings are the ways in which a page gives back a value.
func spellings(value string) []string {
	inText := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\u00a0", "&nbsp;").Replace(value)
	inQuery := url.QueryEscape(value)
	inJSON, _ := json.Marshal(value) // Any string can be encoded.
	forms := []string{
		value, strings.Join(strings.Fields(value), " "), inText, strings.ReplaceAll(inText, `"`, "&quot;"),
		inQuery, strings.ReplaceAll(inQuery, "+", "%20"), url.PathEscape(value),
		// Forms, and then encodeURIComponent, escape other marks than Go does.
		strings.NewReplacer("%2A", "*", "~", "%7E").Replace(inQuery),
		strings.NewReplacer("+", "%20", "%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*").Replace(inQuery),
		strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(string(inJSON[1 : len(inJSON)-1])),
	}
	slices.Sort(forms)
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return form == "" })
}

// WithoutPassword masks the password of an address that has a login in it.
func WithoutPassword(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	login, _, _ := strings.Cut(rest, "/")
	if colon, at := strings.Index(login, ":"), strings.LastIndex(login, "@"); 0 <= colon && colon < at {
		return scheme + "://" + rest[:colon+1] + dots + rest[at:]
	}
	return address
}

// secrets are the secret resources that were typed into any tab.
type secrets struct {
	mu    sync.Mutex
	known map[string]bool
	forms []mask.Secret
	set   *mask.Set
}

// Conceal masks a secret resource in all that is read from any tab from now on.
func (t *Tab) Conceal(name, value string) {
	s := &t.shared.secrets
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known[value] || strings.TrimSpace(value) == "" {
		return
	}
	if s.known == nil {
		s.known = map[string]bool{}
	}
	s.known[value] = true
	for _, form := range spellings(value) {
		s.forms = append(s.forms, mask.Secret{Name: name, Value: []byte(form)})
	}
	s.set = mask.NewSet(s.forms...)
}

// Mask takes the secret resources out of a text, such as the title of a tab that is not attached.
func (s *Shared) Mask(text string) string {
	s.secrets.mu.Lock()
	set := s.secrets.set
	s.secrets.mu.Unlock()
	if set == nil || text == "" {
		return text
	}
	var out strings.Builder
	masked := set.Writer(&out)
	_, _ = masked.Write([]byte(text)) // A Builder takes everything.
	_ = masked.Close()
	return out.String()
}

// passwords are the latest values seen in a tab's password fields.
type passwords struct {
	values   []string
	replacer *strings.Replacer
}

// NotePasswords masks what password fields hold in all that is read from this tab.
func (t *Tab) NotePasswords(values ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := &t.passwords
	for _, value := range values {
		if utf8.RuneCountInString(strings.TrimSpace(value)) >= shortestEcho && !slices.Contains(p.values, value) {
			p.values, p.replacer = append(p.values, value), nil
		}
	}
	p.values = p.values[max(0, len(p.values)-max(keptPasswords, len(values))):]
	if p.replacer != nil || len(p.values) == 0 {
		return
	}
	var forms, pairs []string
	for _, value := range p.values {
		forms = append(forms, spellings(value)...)
	}
	// One password may begin with another, as it does while it is typed.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range forms {
		pairs = append(pairs, form, dots)
	}
	p.replacer = strings.NewReplacer(pairs...)
}

// Mask takes secret resources and passwords out of a text from the page. It comes before any cutting.
func (t *Tab) Mask(text string) string { return t.masker()(text) }

func (t *Tab) masker() func(string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	replacer := t.passwords.replacer
	if replacer == nil {
		return t.shared.Mask
	}
	return func(text string) string { return replacer.Replace(t.shared.Mask(text)) }
}
