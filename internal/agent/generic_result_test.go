package agent

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"gangway/internal/fault"
)

const validWorkerResult = `{"protocol":"engineering-worker/1","outcome":"completed","summary":"Fini é","changed_files":["a"],"validation":[],"known_limitations":[],"exit_code":0}`

func foundIn(output io.Reader, event *FinalEvent) (Result, error) {
	finder := &resultFinder{event: event}
	finder.scan(output)
	return finder.result()
}

func TestGenericResultIsFoundInAnyOutput(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(validWorkerResult + "\r\n")
	for name, output := range map[string]io.Reader{
		"no line end":   strings.NewReader(validWorkerResult),
		"BOM and CRLF":  strings.NewReader("\ufeff" + validWorkerResult + "\r\n"),
		"UTF-16":        strings.NewReader(wide),
		"byte by byte":  iotest.OneByteReader(strings.NewReader(validWorkerResult)),
		"after a flood": strings.NewReader(strings.Repeat("{", maxLineBytes+9) + "\n" + validWorkerResult),
		"before prose":  strings.NewReader(validWorkerResult + "\n" + strings.Repeat("x", maxLineBytes+9)),
		"long prefix":   strings.NewReader(strings.Repeat("x", 200_000) + validWorkerResult),
	} {
		if result, err := foundIn(output, nil); err != nil || result.Text != "Fini é" || result.Claims.ChangedFiles[0] != "a" {
			t.Errorf("%s: %+v, %v", name, result, err)
		}
	}
}

func TestGenericResultWithEveryOptionalField(t *testing.T) {
	output := strings.Replace(validWorkerResult, `"validation":[]`, `"kind":"end","implementation_complete":true,"blocker_classification":"TEST_FAILURE",
		"validation":[{"command":"t","status":"not_run","summary":"s","counts":{"total":3},"took":1}],
		"git":{"head":"h","working_tree_status":{"clean":false,"porcelain":" M a"}},"environment":{"cwd":"."}`, 1)
	result, err := foundIn(strings.NewReader(strings.ReplaceAll(output, "\n", "")), &FinalEvent{Field: "kind", Equals: "end"})
	if c := result.Claims; err != nil || c.Validation[0].Counts["total"] != 3 || c.Git["head"] != "h" || c.BlockerClassification != "test_failure" {
		t.Fatalf("%+v, %v", result, err)
	}
}

func TestGenericResultIsRefusedWithItsFlaw(t *testing.T) {
	for _, c := range [][3]string{
		{"worker/1", "worker/2", "protocol must be"},
		{`"completed"`, `"done"`, "outcome must be"},
		{`"Fini é"`, `""`, "summary is empty"},
		{`["a"]`, `"a"`, "changed_files has the wrong type"},
		{`["a"]`, `null`, "changed_files is missing"},
		{`,"known_limitations":[]`, ``, "known_limitations is missing"},
		{`:0}`, `:-1}`, "exit_code is negative"},
		{`:0}`, `:0,"Summary":"x"}`, `unknown key "Summary"`},
		{`:0}`, `:0,"implementation_complete":false}`, "implementation_complete is false"},
		{`:0}`, `:0,"blocker_classification":"TIRED"}`, "blocker_classification"},
		{`:0}`, ":0}\n{\"usage\":1}", "protocol must be"},
		{`"validation":[]`, `"validation":[{"command":"t","status":"failed"}]`, "validation[0] failed"},
		{`"validation":[]`, `"validation":[{"status":"passed"}]`, "validation[0] needs a command"},
	} {
		_, err := foundIn(strings.NewReader(strings.Replace(validWorkerResult, c[0], c[1], 1)), nil)
		if err == nil || fault.From(err).Details.Reason != ReasonProtocol || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: want %q, got %v", c[1], c[2], err)
		}
	}
}

func TestGenericResultAtItsLimit(t *testing.T) {
	withSummary := func(size int) (Result, error) {
		return foundIn(strings.NewReader(strings.Replace(validWorkerResult, "Fini é", strings.Repeat("x", size), 1)), nil)
	}
	if result, err := withSummary(MaxResultBytes); err != nil || len(result.Text) != MaxResultBytes {
		t.Fatal(len(result.Text), err)
	}
	for _, size := range []int{MaxResultBytes + 1, maxLineBytes} {
		if _, err := withSummary(size); err == nil || fault.From(err).Details.Reason != ReasonTooLarge {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}
