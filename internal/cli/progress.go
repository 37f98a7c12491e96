package cli

import (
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
	out io.Writer // nil if that is no terminal

	mu   sync.Mutex
	task string
	bar  *progressbar.ProgressBar
}

// newProgressBar returns a bar on stderr, which the caller clears before it prints anything.
func (a *app) newProgressBar() *progressBar {
	if f, ok := a.stderr.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		return &progressBar{out: f}
	}
	return &progressBar{}
}

// show is a progress.Func.
func (p *progressBar) show(r progress.Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Finished || r.Task != p.task {
		p.clearLocked()
	}
	if r.Finished || p.out == nil {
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
