// Package session keeps private, durable, copy-on-write views of a workspace's
// commits. A Manager holds them all on one journal, and each is a vfs.FS.
//
// A session is its origin, the git tree that it began with, under a state:
// copy-on-write B-trees of the nodes, entries and extents that differ. A
// mutation reads both, writes down its edits, appends them to the journal and
// only then applies them, with the code that replays them at the next start.
// Copying a state is free, which is all that a fork, a checkpoint or the frozen
// input of a commit needs.
//
// Lock order:
//
//	Session.op                   one commit, rebase, rollback or close at a time
//	  Manager.pins               shared while objects are being pinned
//	    Manager.upkeep           one compaction at a time
//	    gitManager.making        one new .git at a time
//	      Manager.mu             the set of sessions
//	        Session.mu           the state
//	          Session.holdsMu, Manager.frozenMu, the journal
//
// A file operation does not wait for the disk under Session.mu. It fails with
// a cold error, which loads what was missing outside the lock, and starts over.
package session
