package config

import (
	"fmt"
	"regexp"
)

// Uploads lets write_file take a file by URL.
type Uploads struct {
	Hosts []string `toml:"hosts"`
}

func (u Uploads) check(check func(err error, key ...string)) {
	if len(u.Hosts) == 0 {
		return
	}
	const name, port = `[\w-]+(\.[\w-]+)*`, `:[1-9]\d{0,4}`
	entry := regexp.MustCompile(`^((\*\.)?` + name + `|(` + name + `|\[[[:xdigit:]:.]+\])` + port + `)$`)
	for _, host := range u.Hosts {
		check(require(entry.MatchString(host),
			fmt.Sprintf("%q must be a name, *.name or host:port, such as files.example.com", host)), "uploads", "hosts")
	}
}
