package job

import (
	"strings"

	"gangway/internal/secret/mask"
)

// variablePrints lets a later reader find the values of the steps' secret variables, which are never stored.
func (m manifest) variablePrints() []mask.Print {
	var secrets []mask.Secret
	seen := map[string]bool{}
	for _, step := range m.allSteps() {
		for _, secret := range mask.InEnvironment(step.Env) {
			if !seen[string(secret.Value)] {
				secrets, seen[string(secret.Value)] = append(secrets, secret), true
			}
		}
	}
	return mask.Prints(secrets)
}

// SecretPrints are those of the secrets in a job's variables and arguments. Its
// caller gets its output as it is, but whoever only looks on should not.
func (e *Engine) SecretPrints(j Job) []mask.Print {
	m, _ := e.spool(j.ID).manifest() // The output goes with the manifest.
	prints := m.Prints
	for _, step := range m.allSteps() {
		prints = append(prints, mask.Prints(append(mask.InArguments(step.Argv), mask.Shaped(strings.Join(step.Argv, " "))...))...)
	}
	return prints
}
