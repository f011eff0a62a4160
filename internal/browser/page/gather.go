package page

import (
	"context"
	"sync"

	"gangway/internal/fault"
)

// mostRead bounds what one frame sends, in characters.
const mostRead = 32 << 20

const readFunction = `function (name, id, limit) {
	const top = this.byID(id);
	if (id && !top) throw "` + ReasonStale + `";
	const read = { title: document.title, passwords: this.passwords(), content: this[name](top) };
	return JSON.stringify(read).length > limit ? { tooLarge: true } : read;
}`

// document is what a script read from one frame, with the documents of the frames inside it.
type document[T any] struct {
	Title     string   `json:"title"`
	Passwords []string `json:"passwords"`
	TooLarge  bool     `json:"tooLarge"`
	Content   T        `json:"content"`

	world *world
	// inner is keyed by the id of each frame's element. A frame that did not answer is missing.
	inner map[int]*document[T]
}

// gather runs one of the library's functions on an element, or on the main document if ref is empty,
// and on each frame that the result shows, as frames tells.
func gather[T any](ctx context.Context, t *Tab, ref, function string, frames func(T) []int) (*document[T], error) {
	// A page that navigates during the read is read again.
	for attempt := 1; ; attempt++ {
		all, err := t.Frames(ctx)
		if err != nil {
			return nil, err
		}
		top := Element{world: t.main.currentWorld()}
		if ref != "" {
			if top, err = t.Resolve(ctx, ref); err != nil {
				return nil, err
			}
		}
		g := gatherer[T]{function: function, frames: frames, children: map[*Frame][]*Frame{}}
		for _, frame := range all {
			parent := frame.Parent()
			g.children[parent] = append(g.children[parent], frame)
		}
		read, err := g.read(ctx, top)
		if err == nil && top.Frame() != t.main {
			err = t.main.Eval(ctx, &read.Title, "() => document.title")
		}
		if !IsStale(err) || attempt == 5 {
			return read, err
		}
	}
}

type gatherer[T any] struct {
	function string
	frames   func(T) []int
	children map[*Frame][]*Frame
}

func (g gatherer[T]) read(ctx context.Context, top Element) (*document[T], error) {
	read := &document[T]{world: top.world, inner: map[int]*document[T]{}}
	if err := top.world.eval(ctx, read, readFunction, g.function, top.id, mostRead); err != nil {
		return nil, err
	}
	if read.TooLarge {
		return nil, fault.New(fault.LimitExceeded, "page_too_large", "The page is over %d million characters in this format.", mostRead>>20).
			WithHint("Read it in another format, or one ref of it.")
	}
	top.Frame().tab.NotePasswords(read.Passwords...)
	shown := map[int]bool{}
	for _, id := range g.frames(read.Content) {
		shown[id] = true
	}
	if len(shown) == 0 {
		return read, nil
	}
	var group sync.WaitGroup
	var mu sync.Mutex
	for _, child := range g.children[top.Frame()] {
		group.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, framePatience)
			defer cancel()
			owner, err := child.Owner(ctx)
			if err != nil || owner.world != top.world || !shown[owner.id] {
				return
			}
			if inner, err := g.read(ctx, Element{world: child.currentWorld()}); err == nil {
				mu.Lock()
				defer mu.Unlock()
				read.inner[owner.id] = inner
			}
		})
	}
	group.Wait()
	return read, ctx.Err()
}
