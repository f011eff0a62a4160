package workspace

// CheckFree refuses a change at abs while a lease covers it or anything below it.
func (s *Set) CheckFree(abs string) error {
	if s.busy == nil {
		return nil
	}
	return s.busy()(abs)
}

// CheckFree is [Set.CheckFree], from memory after [View.ForManyChecks].
func (v *View) CheckFree(abs string) error {
	if v.busy != nil {
		return v.busy(abs)
	}
	return v.set.CheckFree(abs)
}

// Leaseholder returns a view that no lease stops. It is for whoever holds the one that would.
func (v *View) Leaseholder() *View {
	view, set := *v, *v.set
	set.busy, view.busy, view.set = nil, nil, &set
	return &view
}
