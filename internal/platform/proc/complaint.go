package proc

import "errors"

// ErrWrapperFailed says that a wrapper ended before it came to the program.
var ErrWrapperFailed = errors.New("the sandbox could not be set up; stderr says why")

// ComplaintError is [ErrWrapperFailed] with the wrapper's words. Whoever does not try again writes them to the program's stderr.
type ComplaintError string

func (ComplaintError) Error() string { return ErrWrapperFailed.Error() }

func (ComplaintError) Unwrap() error { return ErrWrapperFailed }
