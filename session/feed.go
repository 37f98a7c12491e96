package session

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// Cursor is a place in a session's change feed.
type Cursor string

// Op is a kind of change.
type Op string

// The kinds of change. That of a directory stands for all below it.
const (
	OpReset  Op = "reset" // the cursor is too old, so anything may have changed
	OpRemove Op = "remove"
	OpRename Op = "rename"
	OpCreate Op = "create"
	OpWrite  Op = "write"
	OpAttrib Op = "attrib"
)

// Event is a net change to a path.
type Event struct {
	// Cursor resumes the feed. That may repeat this event, but misses none after it.
	Cursor Cursor
	Op     Op
	Path   string
	From   string // the old path of a rename
}

const (
	keepMarks = 64
	// watchPause lets a burst of changes arrive as one.
	watchPause = 50 * time.Millisecond
)

// feed costs a write nothing. A cursor names a frozen state, and the events
// after it are the difference from that to the present.
type feed struct {
	marks   []*mark // oldest first
	changed chan struct{}
}

// mark is a state without its contents, so that it keeps no bytes on disk.
type mark struct {
	cursor Cursor
	state  state
}

func (f *feed) wake() {
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

func cursorAt(t vfs.Time) Cursor { return Cursor(strconv.FormatInt(int64(t), 36)) }

// mark returns the present, and a channel that closes at the next change.
func (s *Session) mark() (now *mark, changed <-chan struct{}, err error) {
	err = s.locked(func() error {
		f, cursor := &s.feed, cursorAt(s.changedAt)
		if n := len(f.marks); n == 0 || f.marks[n-1].cursor != cursor {
			copied := s.copyLocked()
			f.marks = append(f.marks, &mark{cursor, state{nodes: copied.nodes, entries: copied.entries, names: copied.names, links: copied.links}})
			f.marks = slices.Delete(f.marks, 0, max(len(f.marks)-keepMarks, 0))
		}
		if f.changed == nil {
			f.changed = make(chan struct{})
		}
		now, changed = f.marks[len(f.marks)-1], f.changed
		return nil
	})
	return now, changed, err
}

func (s *Session) findMark(cursor Cursor) *mark {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if i := slices.IndexFunc(s.feed.marks, func(m *mark) bool { return m.cursor == cursor }); i >= 0 {
		return s.feed.marks[i]
	}
	return nil
}

// Cursor returns the present place in the change feed.
func (s *Session) Cursor() (Cursor, error) {
	now, _, err := s.mark()
	if err != nil {
		return "", err
	}
	return now.cursor, nil
}

// Watch yields the changes after a cursor, or from now if that is empty, until
// ctx ends or the session is closed. Changes that come close together are
// merged, so a file that lived for a moment may not appear.
func (s *Session) Watch(ctx context.Context, after Cursor) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		var last *mark
		for {
			now, changed, err := s.mark()
			var events []Event
			if last == nil && after != "" {
				last = s.findMark(after)
			}
			switch {
			case err != nil:
			case last != nil:
				events, err = s.origin.events(last, now)
			case after != "":
				events = []Event{{Cursor: now.cursor, Op: OpReset}}
			}
			if err != nil {
				yield(Event{}, err)
				return
			}
			for _, e := range events {
				if !yield(e, nil) {
					return
				}
			}
			last = now
			select {
			case <-ctx.Done():
				return
			case <-changed:
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(watchPause):
			}
		}
	}
}
