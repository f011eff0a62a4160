//go:build darwin || windows

package desk

import (
	"context"
	"strconv"
	"time"

	"gangway/internal/clock"
	"gangway/internal/fault"
)

const (
	// answerLimit is how long an application gets to answer one question.
	answerLimit = 5 * time.Second
	ringFrame   = time.Second / 60
)

// animate draws a frame of the ring, calls shown, and draws more until ctx ends.
func animate(ctx context.Context, shown func(), frame func() error) error {
	if err := frame(); err != nil {
		return err
	}
	shown()
	for clock.Sleep(ctx, ringFrame) == nil {
		// A frame fails while the screen is locked, and the ring outlasts that.
		_ = frame()
	}
	return nil
}

// wholeTree carries the results of Tree across onThread.
type wholeTree struct {
	elements  []Element
	truncated bool
}

func notAnswering() *fault.Error {
	return fault.New(fault.Timeout, "application_not_responding", "The application did not answer.").
		WithHint("It is busy or has opened a dialog. Call computer_observe before you repeat an action.").WithRetry(false)
}

func noWindow() *fault.Error {
	return fault.New(fault.NotFound, "application_not_found", "The application has no window any more.").
		WithHint("List the applications again.")
}

func notOnLayout(char rune) *fault.Error {
	return fault.New(fault.InvalidRequest, "unknown_key", "No key for %q was found on the keyboard layout.", char).
		WithHint("Name the key that is pressed, with Shift if it takes that, or use the application's menu.")
}

func parseNumber(value string) (float64, error) {
	number, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return 0, fault.New(fault.InvalidRequest, "not_a_number", "The element takes a number.").
			WithHint("Give one such as 42 or 0.5.")
	}
	return number, nil
}

func formatNumber(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }
