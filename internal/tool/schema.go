package tool

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gangway/internal/plainjson"
)

// Schema is the flat subset of JSON Schema that every host accepts: one type
// per value, and no oneOf, anyOf or $ref.
//
// It is derived from a struct's json tags, and from these:
//
//	doc:"..."        the description
//	required:"true"  must be sent; a list must not be empty
//	default:"..."    used when the argument is absent
//	enum:"a|b"       the allowed strings
//	min:"1" max:"9"  bounds of a number, or (max) the length of a list
//	shows:"a|b"      list only these members of a list's items, whose type is spelled out elsewhere. All are still taken
//	nullable:"true"  a result that may be null. It gets no type, as hosts reject unions, so give it a bound
//	record:"masked"  kept out of the record of calls, as a password may be typed there; "digest" keeps a short hash
//
// A pointer field tells an absent argument from a zero one.
type Schema struct {
	Type        string          `json:"type,omitempty"`
	Description string          `json:"description,omitempty"`
	Enum        []string        `json:"enum,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
	Minimum     *int64          `json:"minimum,omitempty"`
	Maximum     *int64          `json:"maximum,omitempty"`
	MaxItems    *int64          `json:"maxItems,omitempty"`
	Items       *Schema         `json:"items,omitempty"`
	Properties  Properties      `json:"properties,omitzero"`
	Required    []string        `json:"required,omitempty"`
	// Additional is false for a struct of arguments, and the values' schema for a map.
	Additional json.RawMessage `json:"additionalProperties,omitempty"`

	values *Schema
	// whole is the schema that arguments are checked against, if this one shows only a part.
	whole *Schema
}

// Property is one member of an object.
type Property struct {
	Name string
	*Schema
	field []int
}

// Properties keep the order of their declaration, which models read as importance.
type Properties []Property

// MarshalJSON writes the properties as one object.
func (ps Properties) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, p := range ps {
		schema, err := plainjson.Marshal(p.Schema)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(strconv.AppendQuote(out, p.Name), ':'), schema...)
	}
	return append(out, '}'), nil
}

func inputSchema(t reflect.Type) *Schema { return describe(t, true) }

// outputSchema requires nothing and is open, so that it admits the error
// shape, which clients validate too, and the fields of later releases.
func outputSchema(t reflect.Type) *Schema {
	schema := describe(t, false)
	schema.Properties = append(schema.Properties,
		Property{Name: "notice", Schema: &Schema{Type: "string"}},
		Property{Name: "error", Schema: &Schema{Type: "object"}})
	return schema
}

// describe panics on a declaration that it cannot express. That is a bug in
// Gangway, and any listing of the tools finds it.
func describe(t reflect.Type, input bool) *Schema {
	if t.Implements(reflect.TypeFor[interface{ MarshalText() ([]byte, error) }]()) {
		return &Schema{Type: "string"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem(), input)
	case reflect.String:
		return &Schema{Type: "string"}
	case reflect.Bool:
		return &Schema{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		return &Schema{Type: "integer"}
	case reflect.Float64:
		return &Schema{Type: "number"}
	case reflect.Slice:
		return &Schema{Type: "array", Items: describe(t.Elem(), input)}
	case reflect.Map:
		values := describe(t.Elem(), input)
		encoded, _ := plainjson.Marshal(values) // A Schema always encodes.
		return &Schema{Type: "object", Additional: encoded, values: values}
	case reflect.Struct:
		return describeStruct(t, input)
	default:
		panic(fmt.Sprintf("tool: no flat schema for %v", t))
	}
}

func describeStruct(t reflect.Type, input bool) *Schema {
	object := &Schema{Type: "object", Properties: Properties{}}
	if input {
		object.Additional = json.RawMessage("false")
	}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		schema := describe(field.Type, input)
		schema.applyTags(field.Tag)
		object.Properties = append(object.Properties, Property{Name: name, Schema: schema, field: field.Index})
		if input && field.Tag.Get("required") == "true" {
			object.Required = append(object.Required, name)
		}
	}
	return object
}

func (s *Schema) applyTags(tag reflect.StructTag) {
	s.Description = tag.Get("doc")
	if choices := tag.Get("enum"); choices != "" {
		s.Enum = strings.Split(choices, "|")
	}
	if value, ok := tag.Lookup("default"); ok {
		if s.Type == "string" {
			value = strconv.Quote(value)
		}
		s.Default = json.RawMessage(value)
	}
	if s.Type == "array" {
		s.MaxItems = bound(tag, "max")
	} else {
		s.Minimum, s.Maximum = bound(tag, "min"), bound(tag, "max")
	}
	if shown := tag.Get("shows"); shown != "" {
		s.Items = s.Items.showing(strings.Split(shown, "|"))
	}
	if tag.Get("nullable") == "true" {
		s.Type = ""
	}
}

// showing is an open object, with a few members because some hosts reject one with none.
func (s *Schema) showing(names []string) *Schema {
	part := &Schema{Type: s.Type, whole: s}
	for _, property := range s.Properties {
		if slices.Contains(names, property.Name) {
			part.Properties = append(part.Properties, Property{Name: property.Name, Schema: &Schema{Type: property.Type, Items: property.Items}})
		}
	}
	return part
}

func bound(tag reflect.StructTag, key string) *int64 {
	text, ok := tag.Lookup(key)
	if !ok {
		return nil
	}
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		panic(fmt.Sprintf("tool: bad %s tag: %v", key, err))
	}
	return &value
}
