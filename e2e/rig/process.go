package rig

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// patience bounds each wait for a program to start or stop. It is generous
// because a guest boots under emulation, on a machine that may be busy.
const patience = 2 * time.Minute

// Process is a program that runs in the background.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	err  error // set before done is closed
}

// Start starts cmd, with its output appended to the file log. On Linux the
// program ends when this one does.
func Start(cmd *exec.Cmd, log string) (*Process, error) {
	out, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = out, out, endWithParent()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, log: log, done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns what the program has printed.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// Await calls ready until it succeeds. If the program ends first, or takes too
// long, Await leaves it stopped and fails.
func (p *Process) Await(ready func() error) error {
	deadline := time.After(patience)
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return fmt.Errorf("%s ended (%s) before it was ready:\n%s", p.cmd, p.cmd.ProcessState, p.Log())
		case <-deadline:
			_ = p.Stop() // why it was not ready matters more
			return fmt.Errorf("%s is not ready: %w\n%s", p.cmd, err, p.Log())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Stop sends SIGTERM and waits. It fails unless the program exits with status 0.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	select {
	case <-p.done:
		return p.err
	case <-time.After(patience):
		p.Kill()
		return fmt.Errorf("%s ignored SIGTERM", p.cmd)
	}
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.done
}
