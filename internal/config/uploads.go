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
	for _, host := range u.Hosts {
		const name, port = `[\w-]+(\.[\w-]+)*`, `:[1-9]\d{0,4}`
		valid, _ := regexp.MatchString(`^((\*\.)?`+name+`|(`+name+`|\[[[:xdigit:]:.]+\])`+port+`)$`, host) // The pattern is sound.
		check(require(valid,
			fmt.Sprintf("%q must be a name, *.name or host:port, such as files.example.com", host)), "uploads", "hosts")
	}
}
