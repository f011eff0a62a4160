package desktop

import (
	"context"
	"path/filepath"
	"strings"

	"gangway/internal/platform/desk"
	"gangway/internal/policy"
	"gangway/internal/secret/mask"
)

// Text is what to enter: a value, or the name of a secret resource that holds it.
type Text struct {
	Value    *string
	Resource string
	// Authority is checked against the resource's grant.
	Authority policy.Authority
}

func (t Text) check(action string) error {
	switch {
	case t.Value == nil && t.Resource == "":
		return missing(action, "value or value_resource")
	case t.Value != nil && t.Resource != "":
		return invalid("conflicting_arguments", "Send one of them.", "There is both a value and a value_resource.")
	}
	return nil
}

// typed names the resources that have been entered somewhere, each with an authority that may read it.
type typed map[string]policy.Authority

func (e *Engine) typedPath() string { return filepath.Join(e.dir, "typed.json") }

// reveal returns the text to enter. A resource is masked in all that is read from then on.
func (e *Engine) reveal(ctx context.Context, text Text) (string, error) {
	if text.Value != nil {
		return *text.Value, nil
	}
	value, err := e.resources.Read(text.Resource, text.Authority)
	if err != nil {
		return "", err
	}
	unlock, err := e.lock(ctx, "typed")
	if err != nil {
		return "", err
	}
	defer unlock()
	names, found, err := readFile[typed](e.typedPath())
	if err != nil {
		return "", err
	}
	if !found || names == nil {
		names = typed{}
	}
	names[text.Resource] = text.Authority
	if err := writeFile(e.typedPath(), names); err != nil {
		return "", err
	}
	return value.Text()
}

// typedSecrets is nil if there are none.
func (e *Engine) typedSecrets() (*mask.Set, error) {
	names, _, err := readFile[typed](e.typedPath())
	var secrets []mask.Secret
	for name, authority := range names {
		// Of a resource that was removed or changed, the value is no longer known.
		if value, err := e.resources.Read(name, authority); err == nil {
			secrets = append(secrets, mask.Secret{Name: name, Value: value.Bytes()})
		}
	}
	if len(secrets) == 0 {
		return nil, err
	}
	return mask.NewSet(secrets...), nil
}

// discreet is a desktop whose text holds no password and no secret that was typed.
type discreet struct {
	desk.Desktop
	secrets *mask.Set
}

func (d discreet) hide(text string) string {
	if d.secrets == nil || text == "" {
		return text
	}
	var masked strings.Builder
	writer := d.secrets.Writer(&masked)
	_, _ = writer.Write([]byte(text)) // A Builder does not fail.
	_ = writer.Close()
	return masked.String()
}

// asRead is how a field that holds text reads through d.
func asRead(d desk.Desktop, text string) string {
	if d, ok := d.(discreet); ok {
		return d.hide(text)
	}
	return text
}

func (d discreet) clean(element desk.Element) desk.Element {
	if element.Password {
		element.Value = ""
	}
	element.Name, element.Value = d.hide(element.Name), d.hide(element.Value)
	return element
}

func (d discreet) Running(ctx context.Context) ([]desk.App, error) {
	apps, err := d.Desktop.Running(ctx)
	for _, app := range apps {
		for i, window := range app.Windows {
			app.Windows[i].Title = d.hide(window.Title)
		}
	}
	return apps, err
}

func (d discreet) Tree(ctx context.Context, app desk.App, limits desk.TreeLimits) ([]desk.Element, bool, error) {
	elements, truncated, err := d.Desktop.Tree(ctx, app, limits)
	for i, element := range elements {
		elements[i] = d.clean(element)
	}
	return elements, truncated, err
}

func (d discreet) Element(ctx context.Context, app desk.App, handle desk.Handle) (desk.Element, error) {
	element, err := d.Desktop.Element(ctx, app, handle)
	return d.clean(element), err
}
