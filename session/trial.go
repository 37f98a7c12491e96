package session

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/wsfsd/wsfsd/workspace"
)

// A trial is the fork in which a commit is checked. It has the session's ignored
// files, so builds are warm, and whatever the check writes is thrown away.

func (s *Session) beginTrial() (*Session, error) {
	made, err := s.m.create(s, []string{"check-" + strings.ToLower(rand.Text()[:10])}, meta{Trial: true})
	if err != nil {
		return nil, err
	}
	return made[0], nil
}

func (s *Session) endTrial() { _ = s.m.remove(s, nil) } // it fails only if a user has closed it

// checkMerged returns the function that gives the trial a merged tree, and runs check on it.
func (s *Session) checkMerged(check func(context.Context, *Session) error) func(context.Context, workspace.Revision) error {
	return func(ctx context.Context, merged workspace.Revision) error {
		err := s.redraft(func(d *draft) error {
			next := s.meta
			next.Base = base{Revision: merged, Git: next.Base.Git}
			next, err := d.revert(ctx, next)
			if err != nil {
				return err
			}
			return d.commitLocked(next)
		})
		if err != nil {
			return err
		}
		s.followGit(ctx, gitPatience)
		return check(ctx, s)
	}
}
