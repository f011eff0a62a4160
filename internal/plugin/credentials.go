package plugin

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/policy"
	"gangway/internal/secret"
	"gangway/internal/secret/mask"
)

// credentials are a plugin's variables, address and headers, with their resources filled in.
type credentials struct {
	env     []string
	address string
	header  http.Header
	// values are by the name of their resource.
	values map[string]string
	mask   *mask.Set
}

func canonical(headers map[string]string) map[string]string {
	named := map[string]string{}
	for name, value := range headers {
		named[http.CanonicalHeaderKey(name)] = value
	}
	return named
}

func (p *Plugin) readCredentials() (*credentials, error) {
	values, err := p.readResources()
	if err != nil {
		return nil, err
	}
	c := &credentials{header: http.Header{}, values: values}
	var pairs, escaped, written []string
	var secrets []mask.Secret
	for name, value := range values {
		pairs = append(pairs, "{{resource:"+name+"}}", value)
		escaped = append(escaped, "{{resource:"+name+"}}", url.QueryEscape(value))
		secrets = append(secrets, mask.Secret{Name: name, Value: []byte(value)})
	}
	fill, s := strings.NewReplacer(pairs...), p.setup()
	c.address = strings.NewReplacer(escaped...).Replace(s.URL)
	_, query, _ := strings.Cut(s.URL, "?")
	fields, _ := url.ParseQuery(query) // It returns those that it can read.
	for name := range fields {
		// The prefix makes a plain "key" a secret's name.
		written = append(written, "url_"+strings.ReplaceAll(name, "-", "_")+"="+fields.Get(name))
	}
	for name, text := range s.Env {
		c.env, written = append(c.env, name+"="+fill.Replace(text)), append(written, name+"="+text)
	}
	for name, text := range s.Headers {
		if c.header.Set(name, fill.Replace(text)); !httpguts.ValidHeaderFieldValue(c.header.Get(name)) {
			return nil, fault.New(fault.InvalidRequest, "plugin_credentials", "The resource in its %s header is not one line of text.", name).
				WithHint("Ask the owner to add the resource again.")
		}
		// What follows a scheme such as Bearer is the secret.
		written = append(written, strings.ReplaceAll(name, "-", "_")+"="+text[strings.LastIndex(text, " ")+1:])
	}
	// An owner may also write a secret into the file itself.
	written = slices.DeleteFunc(written, func(entry string) bool { return job.ResourcesIn(entry) != nil })
	if secrets = append(secrets, mask.InEnvironment(written)...); len(secrets) > 0 {
		c.mask = mask.NewSet(withJSONForms(secrets)...)
	}
	return c, nil
}

// withJSONForms adds the escapes that PHP, .NET and Go write beyond those that JSON needs, for a service that repeats a value.
func withJSONForms(secrets []mask.Secret) []mask.Secret {
	for _, s := range secrets {
		for _, escapes := range [][]string{{"/", `\/`}, {"+", `\u002B`, "&", `\u0026`}, {"&", `\u0026`}} {
			if form := strings.NewReplacer(escapes...).Replace(string(s.Value)); form != string(s.Value) {
				secrets = append(secrets, mask.Secret{Name: s.Name, Value: []byte(form)})
			}
		}
	}
	return secrets
}

// readResources reads as the owner, who named them: no caller gets a value.
// A grant that is limited to some folders still has to cover a workspace.
func (p *Plugin) readResources() (map[string]string, error) {
	s, settings, values := p.setup(), p.host.Settings, map[string]string{}
	for _, name := range job.ResourcesIn(slices.AppendSeq(slices.AppendSeq([]string{s.URL}, maps.Values(s.Env)), maps.Values(s.Headers))...) {
		store, owner := secret.New(settings.StateDir), policy.Authority{Account: policy.LocalAccount, Profile: policy.Full}
		value, err := store.Read(name, owner)
		for _, w := range settings.Workspaces {
			if owner.Workspace = w.Dir; fault.Is(err, fault.PolicyDenied) && !w.Unserved {
				value, err = store.Read(name, owner)
			}
		}
		if err == nil {
			values[name], err = value.Text()
		}
		if err != nil {
			// The store's own hint would name other resources.
			return nil, fault.New(fault.Unavailable, "plugin_credentials", "%s", fault.From(err).Message).
				WithHint("Ask the owner to check `gangway resource list`.")
		}
	}
	return values, nil
}

// hold reports whether the resources still have the values that the plugin was started with.
func (c *credentials) hold(p *Plugin) bool {
	values, err := p.readResources()
	return err == nil && reflect.DeepEqual(values, c.values)
}

// conceal returns an error without the credentials, and short enough to keep. c may be nil.
func (c *credentials) conceal(err *fault.Error) *fault.Error {
	const maxMessageBytes = 8 << 10
	var set *mask.Set
	if c != nil {
		set = c.mask
	}
	concealed := *err
	concealed.Message, concealed.Hint = charset.Head(set.Text(err.Message), maxMessageBytes), set.Text(err.Hint)
	if cause := err.Unwrap(); cause != nil {
		return concealed.WithCause(errors.New(mask.Shapes(charset.Head(set.Text(cause.Error()), maxMessageBytes))))
	}
	return &concealed
}
