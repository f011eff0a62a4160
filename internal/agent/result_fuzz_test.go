package agent

import (
	"strings"
	"testing"

	"gangway/internal/fault"
)

func FuzzTheResultIsFoundAfterAnyNoise(f *testing.F) {
	const result = `{"protocol":"` + WorkerProtocol + `","outcome":"completed","summary":"é","changed_files":[],"validation":[],"known_limitations":[],"exit_code":0}`
	f.Add("log {\r\n{}\n")
	f.Add(result)
	f.Fuzz(func(t *testing.T, noise string) {
		var alone, followed resultFinder
		alone.scan(strings.NewReader(noise))
		if _, err := alone.result(); err != nil && fault.From(err).Code == fault.Internal {
			t.Fatalf("an error with no code: %v", err)
		}
		followed.scan(strings.NewReader("\n" + noise + "\n" + result + "\r\n"))
		if got, err := followed.result(); err != nil || got.Text != "é" {
			t.Fatalf("after %q the result is %+v: %v", noise, got, err)
		}
	})
}
