package agent

import (
	"slices"
	"strings"
)

// Inheritance is what an agent gets of the user's.
type Inheritance struct {
	// Env holds secrets. It reaches a run by pipe, as [Brief.Env].
	Env []string
	// Logins are the files that the sandbox must let the agent read and refresh.
	Logins []string
}

// Inherit picks from the user's environment and home what a profile needs.
func Inherit(profile Profile, userHome string, environ []string) Inheritance {
	return Inheritance{Env: pickEnv(environ, profile.EnvNames), Logins: profile.LoginFiles}
}

func pickEnv(environ, names []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		return !slices.ContainsFunc(names, func(name string) bool {
			prefix, isPrefix := strings.CutSuffix(name, "*")
			return isPrefix && strings.HasPrefix(entry, prefix) || strings.HasPrefix(entry, name+"=")
		})
	})
}
