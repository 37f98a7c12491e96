package workspace

import (
	"context"
)

// RecentHead is Head for a caller that asks very often. A store on another host
// is asked at most every two seconds, and while it is down its last head stands.
// A commit that this workspace has landed is always seen.
func (w *Workspace) RecentHead(ctx context.Context) (Revision, error) {
	if s := w.shared; s != nil && s.failure() == nil {
		now, last := w.opts.now(), s.asked.Load()
		if (last == nil || now.Sub(*last) >= recheckInterval) && s.asked.CompareAndSwap(last, &now) {
			_ = s.refresh(ctx) // which notes a failure
		}
	}
	w.headMu.Lock()
	at, err := w.positionLocked(ctx)
	w.headMu.Unlock()
	if err != nil {
		return w.Head(ctx) // which tries again if the branch was moving
	}
	return at.head, nil
}
