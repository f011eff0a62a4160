package confine

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/platform/sandbox"
	"gangway/internal/workspace"
)

// filesOf lists what an agent's program needs in order to start, wherever it was installed.
func (c *Confiner) filesOf(program string) (paths []string) {
	if program == "" {
		return nil
	}
	for _, file := range []string{program, interpreterOf(program)} {
		if !filepath.IsAbs(file) {
			continue
		}
		target := workspace.RealPath(file)
		paths = append(paths, file, target)
		var beside []string
		if before, _, isPackage := strings.Cut(target, "/node_modules/"); isPackage {
			// npm hoists a package's dependencies, its native binary among them.
			beside = []string{before + "/node_modules"}
		} else if filepath.Base(filepath.Dir(target)) == "bin" {
			beside = installation(filepath.Dir(target))
		}
		if filepath.Base(filepath.Dir(file)) == "bin" {
			beside = append(beside, installation(filepath.Dir(file))...)
		}
		paths = append(paths, slices.DeleteFunc(beside, func(dir string) bool { return !c.narrow(dir) || sandbox.WithinAny(systemFolders(), dir) })...)
	}
	return paths
}

// interpreterOf is the program that a script's first line names, or "".
func interpreterOf(script string) string {
	if !isFile(workspace.RealPath(script)) {
		return ""
	}
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _, _ := bufio.NewReader(file).ReadLine() // Without a line there is no interpreter.
	command, isScript := strings.CutPrefix(string(line), "#!")
	if words := strings.Fields(command); isScript && len(words) > 0 {
		return words[0]
	}
	return ""
}
