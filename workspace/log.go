package workspace

import (
	"context"
	"time"

	"github.com/go-git/go-git/v5/plumbing/object"
)

// maxSearch bounds the commits that Search reads.
const maxSearch = 100_000

// LogEntry describes a commit.
type LogEntry struct {
	Commit  Hash
	Parents []Hash
	Author  string // "Name <email>"
	Time    time.Time
	Message string
}

// eachCommit shows visit some commits and all before them, the newest first, until it is done.
func (w *Workspace) eachCommit(ctx context.Context, tips []Hash, visit func(LogEntry) (done bool, err error)) error {
	h, err := w.history(ctx)
	if err != nil {
		return err
	}
	var next frontier
	seen := map[Hash]bool{{}: true}
	for {
		for _, tip := range tips {
			if !seen[tip] {
				seen[tip] = true
				if err := h.push(&next, tip); err != nil {
					return err
				}
			}
		}
		if len(next) == 0 {
			return nil
		}
		c := next.pop()
		var full object.Commit
		if err := w.decode(c.hash, &full); err != nil {
			return err
		}
		if done, err := visit(LogEntry{c.hash, full.ParentHashes, full.Author.String(), full.Author.When, full.Message}); done || err != nil {
			return err
		}
		tips = h.parents(c)
	}
}

// Log returns the head's history, the newest first. A limit of zero means all of it.
func (w *Workspace) Log(ctx context.Context, limit int) (log []LogEntry, err error) {
	head, err := w.Head(ctx)
	if err != nil {
		return nil, err
	}
	err = w.eachCommit(ctx, []Hash{head.Commit}, func(e LogEntry) (bool, error) {
		log = append(log, e)
		return len(log) == limit, nil
	})
	return log, err
}

// Search shows found the history of a commit, the newest first, until it returns true. That takes in
// the commits that a reset took off the branch, as after a squash merge.
func (w *Workspace) Search(ctx context.Context, from Hash, found func(commit Revision, message string) (bool, error)) error {
	retired, err := w.store.Ref(ctx, w.sideRef(retiredRefs))
	if err != nil {
		return err
	}
	read := 0
	return w.eachCommit(ctx, []Hash{from, retired}, func(e LogEntry) (bool, error) {
		at, err := w.revision(e.Commit)
		if read++; err != nil || read > maxSearch {
			return true, err
		}
		return found(at, e.Message)
	})
}
