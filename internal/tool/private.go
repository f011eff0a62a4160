package tool

import (
	"maps"
	"reflect"
	"strings"

	"gangway/internal/telemetry"
)

// privateIn collects the record tags of a type of arguments, and of all the types within it.
func privateIn(t reflect.Type) telemetry.Private {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return privateIn(t.Elem())
	case reflect.Struct:
	default:
		return nil
	}
	private := telemetry.Private{}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		maps.Copy(private, privateIn(field.Type))
		if hiding := field.Tag.Get("record"); hiding != "" {
			private[name] = telemetry.Hiding(hiding)
		}
	}
	return private
}
