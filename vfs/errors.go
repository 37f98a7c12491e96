package vfs

import "errors"

var (
	// ErrWouldBlock answers a NoWait caller whose request needs the disk or the
	// network. Nothing was done. Repeat the call where waiting is harmless.
	ErrWouldBlock = errors.New("the operation would block")

	// ErrChanged means that the node is no longer the version that the caller
	// named. Nothing was done.
	ErrChanged = errors.New("the file has changed")
)
