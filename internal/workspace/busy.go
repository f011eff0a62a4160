package workspace

// CheckFree refuses a change at abs while a lease covers it or anything below it.
func (v *View) CheckFree(abs string) error {
	switch {
	case v.busy != nil:
		return v.busy(abs)
	case v.set.busy != nil:
		return v.set.busy()(abs)
	}
	return nil
}

// Leaseholder returns a view that no lease stops. It is for whoever holds the one that would.
func (v *View) Leaseholder() *View {
	view, set := *v, *v.set
	set.busy, view.busy, view.set = nil, nil, &set
	return &view
}
