package server

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/wsfsd/wsfsd/workspace/progress"
)

// progressLogInterval spaces the lines that stand in for a progress bar.
const progressLogInterval = 5 * time.Second

// startProgress is the long task that a start is waiting for.
type startProgress struct {
	mu     sync.Mutex
	report progress.Report
	logged time.Time
}

// follow returns a context whose tasks are noted, and are logged unless ctx shows them.
func (p *startProgress) follow(ctx context.Context, log *slog.Logger) context.Context {
	show := progress.From(ctx)
	return progress.With(ctx, func(r progress.Report) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.report = r; show != nil {
			show(r)
		} else if time.Since(p.logged) >= progressLogInterval {
			p.logged = time.Now()
			log.Info(r.Task, string(r.Unit), r.Done)
		}
	})
}

// describe returns the end of a sentence, or "".
func (p *startProgress) describe() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.report; r.Task != "" && !r.Finished {
		return fmt.Sprintf(": %s, %d %s so far", r.Task, r.Done, r.Unit)
	}
	return ""
}
