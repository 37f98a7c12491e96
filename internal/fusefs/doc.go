// Package fusefs serves a vfs.FS to the Linux kernel through FUSE.
//
// The kernel caches entries, attributes, listings and content for as long as it
// likes, and Server.Invalidate tells it what others have changed. Writes are
// never cached: the writeback cache would ignore the sizes that the tree reports.
package fusefs

import "github.com/wsfsd/wsfsd/vfs"

// Options says how a tree is shown.
type Options struct {
	// Root is the directory at the top of the mount. Zero means vfs.Root.
	Root vfs.Ino
	// Private is set if Root lies under vfs.Private, where this mount is the only
	// client. So the kernel keeps the locks, and need not report opens and closes:
	// reading a file that it has cached takes no request at all.
	Private bool
	// Squash, if set, is for a mount that has one user.
	Squash *Squash
}

// Squash shows every node as Shown's, and gives new ones to Stored.
type Squash struct{ Shown, Stored vfs.Owner }
