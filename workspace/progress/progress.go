// Package progress reports how far long transfers have come. The callback
// travels in a context, so the layers in between need not know of it.
package progress

import (
	"context"
	"sync"
	"time"
)

// interval is the least time between two reports of a task. A task that ends
// within it is never reported.
const interval = 200 * time.Millisecond

// Unit is what a task counts.
type Unit string

// The units.
const (
	Bytes   Unit = "bytes"
	Files   Unit = "files"
	Objects Unit = "objects"
)

// Report is the state of one task.
type Report struct {
	Task     string `json:"task"`
	Unit     Unit   `json:"unit"`
	Done     int64  `json:"done"`
	Total    int64  `json:"total,omitempty"` // zero if unknown
	Finished bool   `json:"finished,omitempty"`
}

// Func receives reports. Tasks that run at once may call it at once.
type Func func(Report)

type key struct{}

// With returns a context whose tasks report to f.
func With(ctx context.Context, f Func) context.Context { return context.WithValue(ctx, key{}, f) }

// From returns the function that a context reports to, or nil.
func From(ctx context.Context) Func {
	f, _ := ctx.Value(key{}).(Func)
	return f
}

// Meter counts for one task. It is safe for concurrent use.
type Meter struct {
	report Func
	now    func() time.Time

	mu    sync.Mutex
	state Report
	last  time.Time
	shown bool
}

// Start begins a task, which the caller must finish. A total of zero is unknown.
func Start(ctx context.Context, task string, unit Unit, total int64) *Meter {
	return &Meter{report: From(ctx), now: time.Now, state: Report{Task: task, Unit: unit, Total: total}, last: time.Now()}
}

// Add counts n more.
func (m *Meter) Add(n int64) {
	if m.report == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.Done += n
	if now := m.now(); now.Sub(m.last) >= interval && !m.state.Finished {
		m.last, m.shown = now, true
		m.report(m.state)
	}
}

// Write counts the bytes of p, for io.TeeReader and io.MultiWriter.
func (m *Meter) Write(p []byte) (int, error) {
	m.Add(int64(len(p)))
	return len(p), nil
}

// Finish ends the task, whether it succeeded or not.
func (m *Meter) Finish() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state.Finished = true; m.shown {
		m.shown = false
		m.report(m.state)
	}
}
