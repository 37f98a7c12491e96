package control

import (
	"errors"
	"fmt"
	"net/http"
)

// Kind is the class of an Error. It decides the HTTP status and the exit status.
type Kind string

// The kinds of error.
const (
	Failed       Kind = "failed"
	Invalid      Kind = "invalid"
	NotFound     Kind = "not_found"
	Exists       Kind = "exists"
	ReadOnly     Kind = "read_only"
	Unsaved      Kind = "unsaved"
	Unavailable  Kind = "unavailable"
	Conflict     Kind = "conflict"
	Refused      Kind = "refused"
	Unauthorized Kind = "unauthorized" // the token is missing or unknown
	Changed      Kind = "changed"      // If-Match or If-None-Match does not hold
)

// ExitStatus returns the status of a command that ends with this kind of error.
func (k Kind) ExitStatus() int {
	switch k {
	case Invalid:
		return 2
	case Conflict:
		return 3
	case Refused:
		return 4
	}
	return 1
}

func (k Kind) httpStatus() int {
	switch k {
	case Invalid:
		return http.StatusBadRequest
	case NotFound:
		return http.StatusNotFound
	case Exists, Unsaved, Conflict:
		return http.StatusConflict
	case ReadOnly, Refused:
		return http.StatusForbidden
	case Unauthorized:
		return http.StatusUnauthorized
	case Changed:
		return http.StatusPreconditionFailed
	case Unavailable:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// Error is a failure as its user is told of it.
type Error struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
	Paths   []Path `json:"paths,omitempty"` // the files at fault
	Hint    string `json:"hint,omitempty"`  // what to do next
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an error whose message is safe to print and to encode.
func Errorf(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: Escape(fmt.Sprintf(format, args...))}
}

// WithHint sets what to do next, and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = Escape(fmt.Sprintf(format, args...))
	return e
}

// AsError returns the Error in err's chain, or else err as a plain failure.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return Errorf(Failed, "%v", err)
}
