package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	typeString  = "string"
	typeInteger = "integer"
	typeNumber  = "number"
	typeBoolean = "boolean"
	typeArray   = "array"
	typeObject  = "object"
)

// argument is an entry of [tools.NAME.arguments]. An array's limits are those of its items.
type argument struct {
	Type        string   `toml:"type"`
	Items       string   `toml:"items"`
	Description string   `toml:"description"`
	Optional    bool     `toml:"optional"`
	Default     any      `toml:"default"`
	Enum        []any    `toml:"enum"`
	Minimum     *float64 `toml:"minimum"`
	Maximum     *float64 `toml:"maximum"`
	MaxLength   *int     `toml:"max_length"`
	Pattern     string   `toml:"pattern"`
}

func isScalar(kind string) bool { return kind != typeArray && kind != typeObject }

func (a argument) kind() string { return cmp.Or(a.Type, typeString) }

func (a argument) itemKind() string {
	if a.Type == typeArray {
		return cmp.Or(a.Items, typeString)
	}
	return a.kind()
}

func (a argument) check(r report) {
	r.oneOf("type", a.Type, typeString, typeInteger, typeNumber, typeBoolean, typeArray, typeObject)
	r.oneOf("items", a.Items, typeString, typeInteger, typeNumber, typeBoolean, typeObject)
	r.unless(a.Items == "" || a.Type == typeArray, "items", "is only for an array")
	r.unless(!a.Optional || a.Default == nil, "optional", "cannot stand beside a default, which is sent when the argument is left out")
	item := a.itemKind()
	r.unless(a.Minimum == nil && a.Maximum == nil || item == typeInteger || item == typeNumber, "type", "must be integer or number to have a minimum or maximum")
	r.unless(a.Pattern == "" && a.MaxLength == nil || item == typeString, "type", "must be string to have a pattern or max_length")
	r.unless(a.Minimum == nil || a.Maximum == nil || *a.Minimum <= *a.Maximum, "minimum", "is above the maximum")
	r.unless(a.MaxLength == nil || *a.MaxLength > 0, "max_length", "must be at least 1")
	r.unless(a.Enum == nil || len(a.Enum) > 0, "enum", "admits nothing")
	_, err := regexp.Compile(a.Pattern)
	r(err, "pattern")
	_, err = json.Marshal([]any{a.Default, a.Enum, a.Minimum, a.Maximum})
	r(err)
	if a.Default != nil {
		r(validate(a.schema(), a.Default), "default")
	}
	for _, choice := range a.Enum {
		r(validate(&jsonschema.Schema{Type: item}, choice), "enum")
	}
}

func validate(schema *jsonschema.Schema, value any) error {
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(value)
}

func (a argument) schema() *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: a.itemKind(), Enum: a.Enum, Minimum: a.Minimum, Maximum: a.Maximum, MaxLength: a.MaxLength, Pattern: a.Pattern}
	if a.Type == typeArray {
		schema = &jsonschema.Schema{Type: typeArray, Items: schema}
	}
	if schema.Description = a.Description; a.Default != nil {
		schema.Default, _ = json.Marshal(a.Default) // check has done so.
	}
	return schema
}

func (o operation) schema() *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: typeObject, Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	for _, name := range sorted(o.Arguments) {
		a := o.Arguments[name]
		if schema.Properties[name] = a.schema(); !a.Optional && a.Default == nil {
			schema.Required = append(schema.Required, name)
		}
	}
	return schema
}

// bind takes arguments that fit the schema, and adds the defaults. Numbers keep their digits.
func (o operation) bind(arguments json.RawMessage) (values, error) {
	var given map[string]any
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	if err := decoder.Decode(&given); err != nil {
		return nil, err
	}
	bound := values{}
	for name, a := range o.Arguments {
		value := given[name]
		if value == nil {
			value = a.Default
		}
		if a.itemKind() == typeInteger {
			value = plainIntegers(value)
		}
		if value != nil {
			bound[name] = value
		}
	}
	return bound, nil
}

// plainIntegers rewrites 5.0 and 1e3, which JSON Schema calls integers and most services do not.
func plainIntegers(value any) any {
	switch value := value.(type) {
	case []any:
		plain := make([]any, len(value))
		for i, item := range value {
			plain[i] = plainIntegers(item)
		}
		return plain
	case json.Number:
		if whole, fraction, _ := strings.Cut(string(value), "."); !strings.ContainsAny(string(value), "eE") && strings.Trim(fraction, "0") == "" {
			return json.Number(whole)
		}
		if number, err := value.Float64(); err == nil {
			return json.Number(strconv.FormatFloat(number, 'f', 0, 64))
		}
	}
	return value
}
