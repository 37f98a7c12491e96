package cli

import (
	"context"
	"io"
	"os"
	"sync"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/workspace/progress"
)

// progressBar shows the latest task on one line of a terminal.
type progressBar struct {
	out io.Writer

	mu   sync.Mutex
	task string
	bar  *progressbar.ProgressBar
}

// withProgressBar returns a context whose long tasks, here or in the server, show on stderr if that is a terminal.
func (a *app) withProgressBar(ctx context.Context) (_ context.Context, clearBar func()) {
	f, ok := a.stderr.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return ctx, func() {}
	}
	bar := &progressBar{out: f}
	return progress.With(ctx, bar.show), bar.clear
}

// show is a progress.Func.
func (p *progressBar) show(r progress.Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Finished || r.Task != p.task {
		p.clearLocked()
	}
	if r.Finished {
		return
	}
	if p.bar == nil {
		total := r.Total
		if total == 0 {
			total = -1
		}
		p.task, p.bar = r.Task, progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(p.out), progressbar.OptionSetDescription(control.Escape(r.Task)),
			progressbar.OptionShowBytes(r.Unit == progress.Bytes), progressbar.OptionShowCount(), progressbar.OptionSetWidth(15),
			progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(r.Done) // A bar that cannot be drawn is no reason to stop.
}

func (p *progressBar) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clearLocked()
}

func (p *progressBar) clearLocked() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
