package desk

import (
	"context"
	"unicode/utf16"
)

// pool owns the objects of one piece of work, which stays on one thread.
type pool struct {
	*frameworks
	token   uintptr
	owned   []ref
	strings map[string]ref
}

func (f *frameworks) newPool() *pool {
	return &pool{frameworks: f, token: f.pushPool(), strings: map[string]ref{}}
}

func (p *pool) drain() {
	for _, object := range p.owned {
		p.release(object)
	}
	p.popPool(p.token)
}

func inPool[T any](ctx context.Context, m *mac, work func(*pool) (T, error)) (T, error) {
	return onThread(ctx, func() (T, error) {
		p := m.newPool()
		defer p.drain()
		return work(p)
	})
}

func (m *mac) do(ctx context.Context, work func(*pool) error) error {
	_, err := inPool(ctx, m, func(p *pool) (struct{}, error) { return struct{}{}, work(p) })
	return err
}

// own takes what a function with Create or Copy in its name has returned.
func (p *pool) own(object ref) ref {
	if object != 0 {
		p.owned = append(p.owned, object)
	}
	return object
}

// send calls a method whose arguments are objects, integers and booleans. A nil receiver gives nil.
func (p *pool) send(receiver ref, method string, args ...any) ref {
	return p.message(receiver, p.selector(method), args...)
}

func (p *pool) stringOf(text string) ref {
	const utf8Encoding = 0x08000100
	if _, made := p.strings[text]; !made {
		p.strings[text] = p.own(p.newString(0, text, len(text), utf8Encoding, false))
	}
	return p.strings[text]
}

func (p *pool) yes() ref { return p.send(p.class("NSNumber"), "numberWithBool:", true) }

// is guards every read: an application may give any type for any attribute, and a wrong one would crash.
func (p *pool) is(object ref, kind func() uint) bool {
	return object != 0 && p.typeOf(object) == kind()
}

// text returns enough of a string to fill a value.
func (p *pool) text(object ref) string {
	if !p.is(object, p.stringType) {
		return ""
	}
	units := make([]uint16, min(p.stringLength(object), 2*MaxValue))
	for i := range units {
		units[i] = p.stringUnit(object, i)
	}
	return string(utf16.Decode(units))
}

// number reads a number, or a boolean as 0 or 1.
func (p *pool) number(object ref) (number float64, isNumber bool) {
	const float64Type = 6
	switch {
	case p.is(object, p.numberType):
		p.numberValue(object, float64Type, &number)
	case !p.is(object, p.booleanType):
		return 0, false
	case p.booleanValue(object):
		number = 1
	}
	return number, true
}

func (p *pool) integer(object ref) int {
	number, _ := p.number(object)
	return int(number)
}

func (p *pool) items(array ref) []ref {
	if !p.is(array, p.arrayType) {
		return nil
	}
	items := make([]ref, p.arrayLength(array))
	for i := range items {
		items[i] = p.arrayItem(array, i)
	}
	return items
}

func (p *pool) entry(dictionary ref, key string) ref {
	return p.dictionaryGet(dictionary, p.stringOf(key))
}
