package desk

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// programFolderDepth is how far down a vendor may keep its shortcuts or bundles.
const programFolderDepth = 3

// programsByExtension lists the shortcuts or bundles in some folders, without
// looking inside a bundle. Of two with one name, that of the earlier folder stays.
func programsByExtension(extension string, folders ...string) []Program {
	var programs []Program
	seen := map[string]bool{}
	for _, folder := range folders {
		// A folder that is missing or closed to this user holds none.
		_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, _ error) error {
			if entry == nil || path == "." {
				return nil
			}
			suffix := filepath.Ext(entry.Name())
			name := strings.TrimSuffix(entry.Name(), suffix)
			isHidden := strings.HasPrefix(entry.Name(), ".")
			isProgram := !isHidden && strings.EqualFold(suffix, extension)
			if isProgram && !seen[name] {
				seen[name] = true
				programs = append(programs, Program{ID: name, Name: name, Path: filepath.Join(folder, path)})
			}
			if entry.IsDir() && (isProgram || isHidden || strings.Count(path, "/") >= programFolderDepth) {
				return fs.SkipDir
			}
			return nil
		})
	}
	return programs
}
