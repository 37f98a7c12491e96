package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/internal/control"
)

// exitStatus ends wsfsd with a command's status, and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// confinementFlags are those that run and commit --check share.
type confinementFlags struct {
	timeout   time.Duration
	net       bool
	env, show []string
}

func (c *confinementFlags) add(cmd *cobra.Command, what, defaultTimeout string) {
	f := cmd.Flags()
	f.DurationVar(&c.timeout, "timeout", 0, "end "+what+" and all that it started after `D`, such as 90s (default "+defaultTimeout+")")
	f.BoolVar(&c.net, "net", false, "give "+what+" this machine's network")
	f.StringArrayVarP(&c.env, "env", "e", nil, "give "+what+" the variable `NAME[=VALUE]` (without a value, yours)")
	f.StringArrayVar(&c.show, "show", nil, "show "+what+" this machine's `PATH`, read-only")
}

// confinement passes on the variables that say how to print, and no others unless they are named.
func (c *confinementFlags) confinement() (control.Confinement, error) {
	out := control.Confinement{Timeout: c.timeout.Seconds(), Net: c.net}
	if c.timeout < 0 {
		return out, control.Errorf(control.Invalid, "--timeout is negative")
	}
	for _, variable := range slices.Concat([]string{"TERM", "COLORTERM", "NO_COLOR", "LANG", "LC_ALL", "TZ"}, c.env) {
		if value, set := os.LookupEnv(variable); set {
			variable += "=" + value
		}
		if strings.Contains(variable, "=") {
			out.Env = append(out.Env, control.Path(variable))
		} else if slices.Contains(c.env, variable) {
			return out, control.Errorf(control.Invalid, "--env %s: no such variable is set", variable)
		}
	}
	for _, path := range c.show {
		abs, err := absolute(path)
		if err != nil {
			return out, err
		}
		out.Show = append(out.Show, abs)
	}
	return out, nil
}

// check returns what commit's flags ask for, or nil without a command.
func (c *confinementFlags) check(command string) (*control.Check, error) {
	if command == "" {
		if c.timeout != 0 || c.net || c.env != nil || c.show != nil {
			return nil, control.Errorf(control.Invalid, "--timeout, --net, --env and --show are for --check")
		}
		return nil, nil
	}
	confinement, err := c.confinement()
	return &control.Check{Command: control.Path(command), Confinement: confinement}, err
}

func (a *app) runCommand() *cobra.Command {
	const dashHint = "Put -- before the command, as in: wsfsd run fix-login -- ls -l"
	var (
		flags     confinementFlags
		dir       string
		maxOutput sizeFlag
	)
	cmd := a.onSession(&cobra.Command{
		Use:         "run NAME -- CMD...",
		Short:       "Run a command in a session",
		SuggestFor:  []string{"exec"},
		Annotations: map[string]string{strayFlagHint: dashHint},
		Long: `Run a command in a sandbox whose working directory is the session.

It sees the session, a HOME that stays with the session, and the system's programs.
It has no network, and none of your files or variables. wsfsd exits with the
command's status, or 124 after a timeout. With --json it prints events, one a line.`,
		Example: `  wsfsd run fix-login -- make test
  wsfsd run fix-login --net --timeout 5m -- npm ci
  wsfsd run fix-login -- bash`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req := control.ExecRequest{Name: args[0], Args: control.Paths(args[1:]), Dir: control.Path(dir), MaxOutput: -1}
			if maxOutput > 0 {
				req.MaxOutput = int64(maxOutput)
			}
			if req.Confinement, err = flags.confinement(); err != nil {
				return err
			}
			exit, err := a.exec(cmd.Context(), req)
			if err != nil {
				return err
			}
			if exit.Truncated {
				a.note("the output was cut after %d bytes", maxOutput)
			}
			if exit.TimedOut {
				a.note("the command was ended after %s", flags.timeout)
			}
			return exitStatus(exit.Status)
		},
	})
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) < 2 || cmd.ArgsLenAtDash() != 1 {
			return control.Errorf(control.Invalid, "the usage is `wsfsd %s`", cmd.Use).WithHint(dashHint)
		}
		return nil
	}
	flags.add(cmd, "the command", "never")
	cmd.Flags().StringVarP(&dir, "dir", "C", "", "start in this `DIR` of the session")
	cmd.Flags().Var(&maxOutput, "max-output", "drop the output after this much (default no limit)")
	return cmd
}

// exec runs a command with this process's input, output and signals.
func (a *app) exec(ctx context.Context, req control.ExecRequest) (exit control.Exit, err error) {
	client, err := a.connect(ctx, startWait)
	if err != nil {
		return exit, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	signals := make(chan os.Signal, 4)
	defer signal.Stop(signals)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	req.MoreStdin = !inBackground()
	if req.MoreStdin && !a.json && a.onTerminal() {
		restore, err := makeRaw()
		if err != nil {
			return exit, err
		}
		defer restore()
		signal.Notify(signals, syscall.SIGWINCH)
		req.Terminal = terminalSize()
	}

	err = control.OpExec.Call(ctx, client, req, func(e control.ExecEvent) error {
		switch {
		case e.Exit != nil:
			exit = *e.Exit
		case e.ID != "":
			send := func(in control.ExecInput) error {
				in.ID = e.ID
				_, err := control.OpExecInput.Call(ctx, client, in)
				return err
			}
			go forwardSignals(ctx, signals, send, cancel)
			if req.MoreStdin {
				go forwardStdin(send) // a read of stdin cannot be interrupted, and ends with the process
			}
		}
		return a.printExecEvent(e)
	})
	if cause := context.Cause(ctx); err != nil && cause != nil {
		err = cause
	}
	return exit, err
}

func (a *app) printExecEvent(e control.ExecEvent) (err error) {
	switch {
	case a.json:
		err = show(a, e, nil)
	case e.Stdout != nil:
		_, err = a.stdout.Write(e.Stdout)
	case e.Stderr != nil:
		_, err = a.stderr.Write(e.Stderr)
	}
	return err
}

func forwardStdin(send func(control.ExecInput) error) {
	buf := make([]byte, 256<<10)
	for {
		n, err := os.Stdin.Read(buf)
		if send(control.ExecInput{Stdin: buf[:n], EndStdin: err != nil}) != nil || err != nil {
			return
		}
	}
}

// forwardSignals hangs up at a signal's third time, which ends even a command that ignores it.
func forwardSignals(ctx context.Context, signals <-chan os.Signal, send func(control.ExecInput) error, hangUp context.CancelCauseFunc) {
	for count := 0; ; {
		select {
		case <-ctx.Done():
			return
		case received := <-signals:
			sig := received.(syscall.Signal)
			in := control.ExecInput{Signal: unix.SignalName(sig)}
			if sig == syscall.SIGWINCH {
				in = control.ExecInput{Resize: terminalSize()}
			} else if count++; count == 3 {
				hangUp(exitStatus(128 + sig))
			}
			_ = send(in) // the command may have ended
		}
	}
}
