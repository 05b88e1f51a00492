// Package exit attaches the process's exit code to errors.
package exit

import (
	"errors"
	"fmt"
)

// A Code is an exit status.
type Code int

// The exit codes. When several apply, the first in this list is used.
const (
	Interrupted Code = 130
	Terminated  Code = 143
	BadInput    Code = 2
	CannotRun   Code = 1
	Invalid     Code = 4
	GateFailed  Code = 3
	Undecided   Code = 5
	Done        Code = 0
)

type codedError struct {
	error
	code Code
}

func (e codedError) Unwrap() error { return e.error }

// With gives err a code. It returns nil for nil.
func With(code Code, err error) error {
	if err == nil {
		return nil
	}
	return codedError{err, code}
}

// Errorf returns a new error with a code.
func Errorf(code Code, format string, args ...any) error {
	return With(code, fmt.Errorf(format, args...))
}

// CodeOf returns the outermost code attached to err, CannotRun if there is none,
// or Done for nil.
func CodeOf(err error) Code {
	if err == nil {
		return Done
	}
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	return CannotRun
}
