//go:build !linux

package search

// Only Linux says whether a file is mapped for writing, so no stamp is trusted
// elsewhere, and every search reads every file.

func (dirHandle) stamp() (stamp, bool)        { return stamp{}, false }
func (dirHandle) stillHas(string, stamp) bool { return false }
func (dirHandle) stampsTell() bool            { return false }
func stampOf(openedFile) stamp                { return stamp{} }
func fileClock() int64                        { return 0 }
func hasNoWriter(openedFile) bool             { return false }
