package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

// CommitOptions describes a commit.
type CommitOptions struct {
	Message string
	Author  string         // "Name <email>", or "" for the repository's configured one
	IfHead  workspace.Hash // unless zero, the commit that the branch must still be at
	// Check, if set, must pass before the commit lands. It gets a temporary fork
	// that holds the merged tree. Other commits to the workspace wait for it.
	Check func(ctx context.Context, merged *Session) error
}

// Committed is the result of Commit.
type Committed struct {
	Commit  workspace.Hash // zero if there was nothing to commit
	Files   int
	LeftOut LeftOut
}

// Commit lands the session's changes, merged onto the workspace's head. Writers
// carry on meanwhile, and the session's files do not change: its new base is
// the tree that was frozen, and only Rebase brings in other people's work. It
// returns a *workspace.ConflictError or *workspace.RefusedError and changes
// nothing if the changes cannot land.
func (s *Session) Commit(ctx context.Context, opts CommitOptions) (Committed, error) {
	done, err := s.beginOp(ctx)
	if err != nil {
		return Committed{}, err
	}
	defer done()
	source, proposal := s, workspace.Proposal{Message: opts.Message, Author: opts.Author, IfHead: opts.IfHead, Intent: s.logIntent}
	if opts.Check != nil {
		if source, err = s.beginTrial(); err != nil {
			return Committed{}, err
		}
		defer source.endTrial()
		proposal.Check = source.checkMerged(opts.Check)
	}
	diff, err := source.Diff(ctx)
	if err != nil {
		return Committed{}, err
	}
	defer diff.Close()
	if err := diff.frozen.checkResolved(); err != nil {
		return Committed{}, err
	}
	if len(diff.Changes) == 0 {
		return Committed{LeftOut: diff.LeftOut}, s.endConflicts()
	}
	if err := diff.frozen.checkAllowed(diff.Changes); err != nil {
		return Committed{}, err
	}

	s.m.stalePins.Store(true)
	proposal.Base, proposal.Changes = diff.frozen.base.Revision, diff.Changes
	landing, err := s.origin.ws.Land(ctx, proposal)
	if err != nil {
		// The branch may have moved all the same.
		return Committed{}, errors.Join(err, s.settleIntent(context.WithoutCancel(ctx)))
	}
	result := Committed{Commit: landing.Commit, Files: len(diff.Changes), LeftOut: diff.LeftOut}
	if landing.Commit.IsZero() { // the head held it all, so no intent stands for the new base
		result.Files = 0
		if err := pin(s.origin.ws, landing.Tree); err != nil {
			return Committed{}, err
		}
		return result, s.durably(func() error { return s.setMetaLocked(s.meta.landed(landing), journal.Urgent) })
	}
	return result, s.locked(func() error {
		s.concludeLocked(s.meta.landed(landing))
		return nil
	})
}

// beginOp starts an operation that moves the base or replaces files.
func (s *Session) beginOp(ctx context.Context) (done func(), err error) {
	s.op.Lock()
	s.m.pins.RLock()
	unlock := func() {
		s.m.pins.RUnlock()
		s.op.Unlock()
	}
	if err = s.checkWritable(); err == nil {
		err = s.settleIntent(ctx)
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return func() {
		s.followGit(ctx, gitPatience)
		unlock()
	}, nil
}

// logIntent makes the frozen files durable, with the commit that is about to hold them.
func (s *Session) logIntent(landing workspace.Landing) error {
	return s.durably(func() error {
		next := s.meta
		next.Intent = &landing
		return s.setMetaLocked(next, journal.Freeing)
	})
}

func (m meta) landed(landing workspace.Landing) meta {
	m.Intent, m.Base.Tree, m.Base.Conflicts = nil, landing.Tree, nil
	if !landing.Commit.IsZero() {
		m.Base.Commit = landing.Commit
	}
	return m
}

// concludeLocked records what became of an intent. That needs neither a sync
// nor success, since the next start would find the same answer.
func (s *Session) concludeLocked(next meta) {
	if err := s.setMetaLocked(next, journal.Urgent); err != nil {
		s.meta = next
	}
}

// settleIntent finds out whether a commit that was interrupted has landed.
func (s *Session) settleIntent(ctx context.Context) error {
	s.mu.RLock()
	intent := s.meta.Intent
	s.mu.RUnlock()
	if intent == nil {
		return nil
	}
	landed, err := s.origin.ws.Landed(ctx, intent.Commit)
	if err != nil {
		return err
	}
	return s.locked(func() error {
		next := s.meta
		if next.Intent = nil; landed {
			next = next.landed(*intent)
		}
		s.concludeLocked(next)
		return nil
	})
}

// checkAllowed judges the net change by the rules, so that saving a file by
// renaming another over it counts as an update.
func (f *frozen) checkAllowed(changes []workspace.Change) error {
	for i := 0; f.rules != nil && i < len(changes); i++ {
		c, op := &changes[i], rules.Update
		switch {
		case c.Old == workspace.Entry{}:
			op = rules.Create
		case c.New == workspace.Entry{}:
			op = rules.Delete
		}
		var rule, reason string
		switch v := f.rules.At(c.Path).Verdict(false); {
		case v.Deny&op != 0:
			rule, reason = v.Rule, fmt.Sprintf("the rule for %q does not allow %s", v.Rule, op)
		case v.MaxSize > 0 && c.Size > v.MaxSize:
			rule, reason = v.SizeRule, fmt.Sprintf("the rule for %q allows at most %d bytes", v.SizeRule, v.MaxSize)
		default:
			continue
		}
		f.log.Warn("a rule refused a commit", "path", c.Path, "rule", rule)
		return &workspace.RefusedError{Path: c.Path, Reason: reason}
	}
	return nil
}
