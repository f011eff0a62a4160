package confine

import "slices"

// Caches are the folders that commands may write in beside their trees and their temporary folder.
func (p *Policy) Caches() []string {
	if p == nil {
		return nil
	}
	return append([]string{p.Area.cache()}, slices.DeleteFunc(slices.Clone(p.Write), isFile)...)
}
