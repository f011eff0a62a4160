package hostconfig

import (
	"os"
	"path/filepath"
	"strings"
)

// Leftovers lists the backups beside the hosts' files, and the --env of each of Gangway's entries in them.
func Leftovers() (backups, envs []string) {
	hosts, _ := Hosts() // With no home there is nothing to find.
	for _, host := range hosts {
		dir, name := filepath.Split(host.File)
		entries, _ := os.ReadDir(dir) // The host may not be installed.
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), name+".gangway-") && strings.HasSuffix(entry.Name(), ".bak") {
				backups = append(backups, dir+entry.Name())
			}
		}
		f, err := readFile(host, EntryName(""))
		if err == nil {
			_, _, _ = f.entry() // A file that cannot be read is left undecoded, and is the plan's to report.
			servers, _ := f.decoded[host.section].(table)
			for server := range servers {
				if env, named := strings.CutPrefix(server, "gangway-"); named {
					envs = append(envs, env)
				}
			}
		}
	}
	return backups, envs
}
