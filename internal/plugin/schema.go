package plugin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"gangway/internal/fault"
	"gangway/internal/plainjson"
)

const maxSchemaDepth = 64

// compile refuses a schema that could make a host reject the whole listing,
// and returns the part of any other that arguments are checked against.
func compile(encoded json.RawMessage) (*jsonschema.Resolved, error) {
	if len(encoded) > maxSchemaBytes {
		return nil, fmt.Errorf("it is larger than %d KiB", maxSchemaBytes>>10)
	}
	var top struct {
		Type       string
		Properties map[string]*struct{}
		Required   []string
	}
	// Go takes "Type" for "type", and hosts do not.
	var exact map[string]any
	if json.Unmarshal(encoded, &top) != nil || json.Unmarshal(encoded, &exact) != nil || top.Type != "object" || exact["type"] != "object" {
		return nil, errors.New("it must describe an object, with an object for each property")
	}
	// Decoding a schema takes time in the square of its depth.
	if depthOf(encoded) > maxSchemaDepth {
		return nil, errors.New("it is nested too deeply")
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(encoded, &schema); err != nil {
		return nil, err
	}
	if slices.Contains(slices.Collect(maps.Values(top.Properties)), nil) {
		return nil, errors.New("a property is null")
	}
	if err := tidy(&schema); err != nil {
		return nil, err
	}
	// With no loader, a reference to another document fails instead of being fetched.
	if _, err := schema.Resolve(nil); err != nil {
		return nil, err
	}
	return plain(&schema).Resolve(nil)
}

func depthOf(encoded []byte) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	for depth := 0; ; deepest = max(deepest, depth) {
		switch token, err := decoder.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('{'), token == json.Delim('['):
			depth++
		case token == json.Delim('}'), token == json.Delim(']'):
			depth--
		}
	}
}

// tidy checks the names of types, and drops the patterns that only JavaScript can read.
func tidy(s *jsonschema.Schema) error {
	if s == nil {
		return nil
	}
	for _, name := range append([]string{s.Type}, s.Types...) {
		if !slices.Contains([]string{"", "object", "array", "string", "number", "integer", "boolean", "null"}, name) {
			return fmt.Errorf("%.40q is not a type", name)
		}
	}
	if _, err := regexp.Compile(s.Pattern); err != nil {
		s.Pattern = ""
	}
	parts := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, s.ItemsArray,
		[]*jsonschema.Schema{s.Items, s.AdditionalItems, s.AdditionalProperties, s.PropertyNames, s.Contains, s.Not, s.If, s.Then, s.Else})
	for _, named := range []map[string]*jsonschema.Schema{s.Properties, s.PatternProperties, s.Defs, s.Definitions, s.DependentSchemas} {
		parts = slices.AppendSeq(parts, maps.Values(named))
	}
	for _, part := range parts {
		if err := tidy(part); err != nil {
			return err
		}
	}
	return nil
}

// plain admits all that s does. It has no references or alternatives, with
// which a schema could make checking endless; the plugin checks those itself.
func plain(s *jsonschema.Schema) *jsonschema.Schema {
	if s == nil {
		return nil
	}
	if s.Ref != "" {
		return &jsonschema.Schema{}
	}
	part := &jsonschema.Schema{
		Type: s.Type, Types: s.Types, Enum: s.Enum, Const: s.Const, Required: s.Required, Pattern: s.Pattern,
		Minimum: s.Minimum, Maximum: s.Maximum, ExclusiveMinimum: s.ExclusiveMinimum, ExclusiveMaximum: s.ExclusiveMaximum,
		MinLength: s.MinLength, MaxLength: s.MaxLength, MinItems: s.MinItems, MaxItems: s.MaxItems,
		Properties: map[string]*jsonschema.Schema{},
	}
	// OpenAPI's way to allow null.
	if s.Extra["nullable"] == true && s.Type != "" {
		part.Type, part.Types, part.Enum = "", []string{s.Type, "null"}, nil
	}
	if not, _ := json.Marshal(s.Not); string(not) == "true" {
		part.Not = &jsonschema.Schema{}
	}
	for name, property := range s.Properties {
		part.Properties[name] = plain(property)
	}
	if s.PatternProperties == nil {
		part.AdditionalProperties = plain(s.AdditionalProperties)
	}
	if s.PrefixItems == nil {
		part.Items = plain(s.Items)
	}
	return part
}

// Check returns the arguments as they are to be sent, if the tool's schema admits them.
func (m *Mounted) Check(arguments json.RawMessage) (json.RawMessage, error) {
	checker, err := m.checker()
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if len(arguments) > 0 && (!utf8.Valid(arguments) || json.Unmarshal(arguments, &members) != nil) {
		return nil, fault.New(fault.InvalidRequest, "invalid_json", "The arguments are not a JSON object in UTF-8.").WithHint("Send one JSON object.")
	}
	sent, values := map[string]json.RawMessage{}, map[string]any{}
	for name, member := range members {
		var value any
		if json.Unmarshal(member, &value) != nil {
			return nil, fault.New(fault.InvalidRequest, "out_of_range", "%.64s holds a number that is too large.", name).WithHint("Send a value in range.")
		}
		// Some models send null for every argument that they do not use.
		if property := checker.Schema().Properties[name]; value != nil || property == nil || property.Type == "" || property.Type == "null" {
			sent[name], values[name] = member, value
		}
	}
	if err := checker.Validate(values); err != nil {
		return nil, fault.New(fault.InvalidRequest, "invalid_arguments", "The arguments do not fit the schema of %s: %.400s.", m.Name, err.Error()).
			WithHint("Correct them. If the host's schema differs, have it refresh its tools.")
	}
	return plainjson.Marshal(sent)
}
