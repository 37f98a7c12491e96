package workspace

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/store"
)

const (
	// recheckInterval is the pause between looks at a store that is down.
	recheckInterval = 2 * time.Second
	// maxSharedSwaps is maxSwaps where each loss is to another server's commit.
	maxSharedSwaps = 1000
)

// sharedStore watches over a store on another host. A nil one does nothing.
type sharedStore struct {
	store.Shared
	log *slog.Logger

	outage   atomic.Pointer[error]
	asked    atomic.Pointer[time.Time] // when RecentHead last refreshed
	failed   chan struct{}             // wakes the watcher
	stop     context.CancelFunc
	watching sync.WaitGroup

	begun atomic.Uint64 // counts refreshes
	turn  store.Turn    // is taken for one, and guards the next two
	ended uint64        // the last one that was not cancelled
	last  error
}

// watch looks at s in the background whenever it is down, so that outage is current.
func watch(s store.Shared, log *slog.Logger) *sharedStore {
	shared := &sharedStore{Shared: s, log: log, failed: make(chan struct{}, 1), turn: store.NewTurn()}
	var ctx context.Context
	ctx, shared.stop = context.WithCancel(context.Background())
	shared.note(s.Offline())
	shared.watching.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-shared.failed:
			}
			if pause(ctx, recheckInterval) == nil && shared.failure() != nil {
				_ = shared.refresh(ctx) // which notes the outcome
			}
		}
	})
	return shared
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func (s *sharedStore) close() {
	if s != nil {
		s.stop()
		s.watching.Wait()
	}
}

// failure returns why the store is down, if it is.
func (s *sharedStore) failure() error {
	if s == nil {
		return nil
	}
	if err := s.outage.Load(); err != nil {
		return *err
	}
	return nil
}

// note takes an error from any use of the store.
func (s *sharedStore) note(err error) {
	if s != nil && errors.Is(err, remote.ErrUnavailable) {
		s.fail(err)
	}
}

func (s *sharedStore) fail(err error) {
	if s.outage.Swap(&err) == nil {
		s.log.Warn("the store cannot be used: sessions go on with what is cached, and commits fail", "error", err)
	}
	select {
	case s.failed <- struct{}{}:
	default:
	}
}

// refresh learns all that other servers had done when it was called. Callers that wait share one request.
func (s *sharedStore) refresh(ctx context.Context) error {
	if s == nil {
		return nil
	}
	arrived := s.begun.Load()
	return s.turn.Do(ctx, func() error {
		if s.ended > arrived {
			return s.last
		}
		return s.refreshInTurn(ctx)
	})
}

func (s *sharedStore) refreshInTurn(ctx context.Context) error {
	this := s.begun.Add(1)
	err := s.Refresh(ctx)
	if ctx.Err() != nil {
		return err
	}
	if s.ended, s.last = this, err; err != nil {
		s.fail(err)
	} else if s.outage.Swap(nil) != nil {
		s.log.Info("the store is back")
	}
	return err
}

// refresh makes the store's refs current.
func (w *Workspace) refresh(ctx context.Context) error { return w.shared.refresh(ctx) }

// standBack decides whether a landing that has lost some races tries again. On a shared
// store it first waits for a few times as long as a try took, since each one costs an upload.
func (w *Workspace) standBack(ctx context.Context, losses int, took time.Duration) (again bool, err error) {
	if w.shared == nil {
		return losses < maxSwaps, nil
	}
	return losses < maxSharedSwaps, pause(ctx, rand.N(1+min(time.Duration(min(losses-1, 8))*took, 2*time.Second)))
}
