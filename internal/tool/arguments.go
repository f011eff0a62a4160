package tool

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"gangway/internal/fault"
)

// largestExactInteger is the last whole number that JSON clients carry exactly.
const largestExactInteger = 1 << 53

// OneOrMore is a list that may be sent as a lone string, for an argument whose
// name does not say which of the two it is.
type OneOrMore []string

// decodeArguments checks arguments against their schema while it fills in
// target. Unlike encoding/json it matches names exactly, and says which
// argument is wrong and how.
func decodeArguments(schema *Schema, arguments json.RawMessage, target reflect.Value) error {
	// Decoding would turn each such byte into U+FFFD, and a file would be saved so.
	if !utf8.Valid(arguments) {
		return fault.New(fault.InvalidRequest, "invalid_json", "The arguments are not valid UTF-8.").
			WithHint("Send JSON as UTF-8, or escape each character as \\uXXXX.")
	}
	var value any
	if len(arguments) > 0 {
		if err := json.Unmarshal(arguments, &value); err != nil {
			return fault.New(fault.InvalidRequest, "invalid_json", "The arguments are not valid JSON: %v.", err).
				WithHint("Send one JSON object.")
		}
	}
	if value == nil {
		value = map[string]any{}
	}
	return assign(schema, value, target, "")
}

func assign(schema *Schema, value any, target reflect.Value, at string) error {
	if schema.whole != nil {
		schema = schema.whole
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	switch value := value.(type) {
	case string:
		if schema.Type == "string" {
			return assignString(schema, value, target, at)
		}
		if target.Type() == reflect.TypeFor[OneOrMore]() {
			return assignList(schema, []any{value}, target, at)
		}
	case bool:
		if schema.Type == "boolean" {
			target.SetBool(value)
			return nil
		}
	case float64:
		if schema.Type == "number" || schema.Type == "integer" && value == math.Trunc(value) {
			return assignNumber(schema, value, target, at)
		}
	case []any:
		if schema.Type == "array" {
			return assignList(schema, value, target, at)
		}
	case map[string]any:
		if schema.values != nil {
			return assignMap(schema, value, target, at)
		}
		if schema.Type == "object" {
			return assignStruct(schema, value, target, at)
		}
	}
	if at == "" {
		at = "arguments"
	}
	return fault.New(fault.InvalidRequest, "wrong_type", "%s must be of type %s.", at, schema.Type).
		WithHint("Send it as a JSON %s.", schema.Type)
}

func assignString(schema *Schema, value string, target reflect.Value, at string) error {
	if schema.Enum != nil && !slices.Contains(schema.Enum, value) {
		return fault.New(fault.InvalidRequest, "invalid_choice", "%s has a value that it does not take.", at).
			WithHint("Use one of: %s.", strings.Join(schema.Enum, ", ")).WithCandidates(schema.Enum...)
	}
	target.SetString(value)
	return nil
}

func assignNumber(schema *Schema, value float64, target reflect.Value, at string) error {
	lowest, highest := int64(-largestExactInteger), int64(largestExactInteger)
	if schema.Minimum != nil {
		lowest = *schema.Minimum
	}
	if schema.Maximum != nil {
		highest = *schema.Maximum
	}
	outOfRange := func(side string, limit int64) error {
		return fault.New(fault.InvalidRequest, "out_of_range", "%s must be %s %d.", at, side, limit).
			WithHint("Send a value in range, or leave it out.")
	}
	switch {
	case value < float64(lowest):
		return outOfRange("at least", lowest)
	case value > float64(highest):
		return outOfRange("at most", highest)
	case schema.Type == "integer":
		target.SetInt(int64(value))
	default:
		target.SetFloat(value)
	}
	return nil
}

func assignList(schema *Schema, items []any, target reflect.Value, at string) error {
	if schema.MaxItems != nil && int64(len(items)) > *schema.MaxItems {
		return fault.New(fault.InvalidRequest, "out_of_range", "%s takes at most %d items.", at, *schema.MaxItems).
			WithHint("Split the work over several calls.")
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := assign(schema.Items, item, target.Index(i), fmt.Sprintf("%s[%d]", at, i)); err != nil {
			return err
		}
	}
	return nil
}

func assignMap(schema *Schema, members map[string]any, target reflect.Value, at string) error {
	target.Set(reflect.MakeMapWithSize(target.Type(), len(members)))
	for _, key := range slices.Sorted(maps.Keys(members)) {
		element := reflect.New(target.Type().Elem()).Elem()
		if err := assign(schema.values, members[key], element, fmt.Sprintf("%s.%.64s", at, key)); err != nil {
			return err
		}
		target.SetMapIndex(reflect.ValueOf(key), element)
	}
	return nil
}

func assignStruct(schema *Schema, members map[string]any, target reflect.Value, at string) error {
	if at != "" {
		at += "."
	}
	if err := checkKnown(schema, members, at); err != nil {
		return err
	}
	for _, property := range schema.Properties {
		// Some models send null for every argument that they do not use.
		value := members[property.Name]
		list, isList := value.([]any)
		if absent := value == nil || isList && len(list) == 0 && property.Type == "array"; absent && slices.Contains(schema.Required, property.Name) {
			return fault.New(fault.InvalidRequest, "missing_argument", "%s%s is required.", at, property.Name).
				WithHint("Send: %s.", strings.Join(schema.Required, ", "))
		}
		var err error
		field := target.FieldByIndex(property.field)
		if value != nil {
			err = assign(property.Schema, value, field, at+property.Name)
		} else if property.Default != nil {
			err = json.Unmarshal(property.Default, field.Addr().Interface())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkKnown(schema *Schema, members map[string]any, at string) error {
	valid := make([]string, len(schema.Properties))
	for i, property := range schema.Properties {
		valid[i] = property.Name
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if slices.Contains(valid, name) {
			continue
		}
		unknown := fault.New(fault.InvalidRequest, "unknown_argument", "There is no argument %s%.64s.", at, name)
		if len(valid) == 0 {
			return unknown.WithHint("This tool takes no arguments.")
		}
		return unknown.WithHint("%sIt takes: %s.", fault.Suggestion(name, valid), strings.Join(valid, ", "))
	}
	return nil
}
