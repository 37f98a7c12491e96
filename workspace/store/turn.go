package store

import "context"

// Turn is a mutex that a caller can stop waiting for, as it must behind a network call.
type Turn chan struct{}

// NewTurn returns a Turn that is free.
func NewTurn() Turn { return make(Turn, 1) }

// Do calls work once no other call is running, unless ctx ends first.
func (t Turn) Do(ctx context.Context, work func() error) error {
	select {
	case t <- struct{}{}:
		defer func() { <-t }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
