package ident

// ChildNamed is [Span.Child] for work that has an id, so that every process comes to the same span.
func (s Span) ChildNamed(id string) Span {
	child := s.Child()
	if child.Correlated() {
		child.SpanID = Digest(id)[:len(child.SpanID)]
	}
	return child
}
