package tool

import (
	"cmp"
	"reflect"
	"strings"

	"gangway/internal/telemetry"
)

// privateIn collects the names and record tags of a type of arguments, and of all the types within it.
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
		private[name] = cmp.Or(telemetry.Hiding(field.Tag.Get("record")), private[name])
		for inner, hiding := range privateIn(field.Type) {
			private[inner] = cmp.Or(hiding, private[inner])
		}
	}
	return private
}
