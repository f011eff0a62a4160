package workspace

import "slices"

// Lifted reports whether the owner allows changes at abs although it is protected.
func (v *View) Lifted(abs string) bool { return v.set.matches(abs, v.set.protectedExceptions.Match) }

// StandsForProtected reports whether a link at abs would make a file elsewhere
// stand for a protected one, or redirect one of Gangway's own paths.
func (v *View) StandsForProtected(abs string) bool {
	return v.set.matches(abs, v.set.protectedParents.MatchEntry) || v.set.waypoints()[v.set.key(abs)]
}

func (s *Set) matches(abs string, match func(rel string) bool) bool {
	folded := s.key(abs)
	return slices.ContainsFunc(s.innermostFirst, func(w *Workspace) bool {
		rel, inside := below(w.foldedDir, folded)
		return inside && match(rel)
	})
}
