package server

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/statedir"
	"github.com/wsfsd/wsfsd/session"
)

// claim locks the state directory, or says who has it.
func claim(ctx context.Context, dir statedir.Dir) (io.Closer, error) {
	lock, err := dir.Claim(ctx)
	switch {
	case err == nil:
		return lock, nil
	case !errors.Is(err, statedir.ErrLocked):
		return nil, control.Errorf(control.Failed, "%v", err).WithHint("Pass --state with a new or empty directory of your own.")
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	status, statusErr := control.OpStatus.Call(ctx, control.NewClient(dir.Socket()), control.None{})
	if statusErr != nil {
		return nil, control.Errorf(control.Failed, "%v", err).WithHint("It is starting, stopping or checking the state. Try again in a moment.")
	}
	return nil, control.Errorf(control.Failed, "a server is already running in %s", dir).
		WithHint("Use it as it is, or stop it first with `kill %d`.", status.PID)
}

// Report is the result of Check.
type Report struct {
	State    control.Path `json:"state"`
	Sessions int          `json:"sessions"`
	Bytes    int64        `json:"bytes"`
	Problems []string     `json:"problems"`
}

// Check reads all the stored sessions of a state directory that no server is using.
func Check(ctx context.Context, dir statedir.Dir) (Report, error) {
	report := Report{State: control.Path(dir), Problems: []string{}}
	if err := dir.Vet(); err != nil {
		return report, err
	}
	if !dir.Exists() {
		return report, control.Errorf(control.NotFound, "%s holds no wsfsd state", dir).WithHint("Pass the --state that the server was started with.")
	}
	lock, err := claim(ctx, dir)
	if err != nil {
		return report, control.AsError(err).WithHint("Stop the server before checking its state. `wsfsd status` gives its pid.")
	}
	defer lock.Close()
	if _, err := os.Stat(dir.Sessions()); errors.Is(err, fs.ErrNotExist) {
		return report, nil // the first start failed before it stored anything
	}
	found, err := session.Check(dir.Sessions())
	report.Sessions, report.Bytes = found.Sessions, found.Bytes
	for _, problem := range found.Problems {
		report.Problems = append(report.Problems, control.Escape(problem))
	}
	return report, err
}
