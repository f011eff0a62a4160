package config

import (
	"fmt"
	"strings"
)

// Uploads lets write_file take a file by URL.
type Uploads struct {
	Hosts []string `toml:"hosts"`
}

func (u Uploads) check(check func(err error, key ...string)) {
	for _, host := range u.Hosts {
		name := strings.TrimPrefix(host, "*.")
		check(require(name != "" && !strings.ContainsAny(name, "*/@ "),
			fmt.Sprintf("%q must be a name, *.name or host:port, such as files.example.com", host)), "uploads", "hosts")
	}
}
