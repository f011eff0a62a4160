package config

import "path/filepath"

// Service is how serve, gateway and connect run when nobody watches.
type Service struct {
	LogFile   string `toml:"log_file"`
	LogMaxMiB int    `toml:"log_max_mib"`
	// LogBackups is how many full files are kept.
	LogBackups int  `toml:"log_backups"`
	KeepAwake  bool `toml:"keep_awake"`
}

func defaultService() Service { return Service{LogMaxMiB: 10, LogBackups: 5} }

func (d *document) service(p places) Service {
	s := d.Service
	s.LogFile = p.absolute(s.LogFile, filepath.Dir(d.path))
	return s
}

func (s Service) check(check func(err error, key ...string)) {
	check(between(s.LogMaxMiB, 1, 1024), "service", "log_max_mib")
	check(between(s.LogBackups, 1, 1000), "service", "log_backups")
}

// Absolute reads a path that was given as a flag.
func Absolute(path string) string { return findPlaces("").absolute(path, "") }

// ServiceOf names an environment's service, and its private folder. No setting
// moves that, so a service can be stopped whatever state the configuration is in.
func ServiceOf(env string) (name, dir string, err error) {
	if err := (Flags{Env: env}).check(); err != nil {
		return "", "", invalid("%v.", err).WithHint("Correct --env.")
	}
	state := findPlaces(env).stateDir
	if state == "" {
		return "", "", invalid("There is no home directory to keep a service in.").WithHint("Set HOME.")
	}
	return filepath.Base(state), filepath.Join(state, "service"), nil
}
