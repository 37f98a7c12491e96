package runtime

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/session"
)

// Launcher is a Runtime that hands each command to a program, such as ssh or a
// container's command line. The place that it reaches must have the session mounted, or mount it.
//
// The program gets one more argument: a line for a POSIX shell, with every word
// quoted. It has this process's environment, with WSFSD_SESSION, and the
// session's key in WSFSD_EXPORT and WSFSD_TOKEN.
type Launcher struct {
	Command []string // such as {"ssh", "vm"}. In it and in Dir, {session} stands for the session's name.
	Dir     string   // where the session is, over there. The default is where the shell starts.
	Env     []string // NAME=VALUE, for every command
}

// Run implements Runtime.
func (l Launcher) Run(ctx context.Context, s *session.Session, cmd Command) (int, error) {
	if len(l.Command) == 0 {
		return 0, ErrNoRuntime
	}
	if cmd.Net || len(cmd.Show) > 0 {
		return 0, fmt.Errorf("%w: only a sandbox can be asked for the network or for folders, and this workspace has a launcher", ErrBadCommand)
	}
	fill := strings.NewReplacer("{session}", s.Name()).Replace
	var argv []string
	for _, word := range l.Command {
		argv = append(argv, fill(word))
	}
	streams, err := openStreams(&cmd)
	if err != nil {
		return 0, err
	}
	defer streams.close()

	key := s.Export(false).Credentials
	process := exec.Command(argv[0], append(argv[1:], l.shellLine(fill(l.Dir), &cmd))...)
	process.Env = append(os.Environ(), "WSFSD_SESSION="+s.Name(), "WSFSD_EXPORT="+key.Path, "WSFSD_TOKEN="+key.Token)
	process.Stdin, process.Stdout, process.Stderr = streams.stdin, streams.stdout, streams.stderr
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: cmd.Terminal != nil}
	endWithParent(process.SysProcAttr)
	if err := process.Start(); err != nil {
		return 0, fmt.Errorf("%w: the launcher cannot start: %w", ErrCannotStart, err)
	}
	signal := func(sig syscall.Signal) { _ = syscall.Kill(-process.Process.Pid, sig) } // it may have ended
	return streams.supervise(ctx, process, &cmd, signal)
}

func (l Launcher) shellLine(top string, cmd *Command) string {
	line := "cd " + quote(path.Join(top, cmd.Dir)) + " && "
	if !path.IsAbs(top) { // or a name could be an option, or be found in CDPATH
		line = "cd " + quote("./"+path.Join(top, cmd.Dir)) + " && "
	}
	for _, variable := range slices.Concat(l.Env, cmd.Env) {
		line += "export " + quote(variable) + " && "
	}
	if cmd.Timeout > 0 {
		// Killing ssh ends nothing on the other side, so a watcher there kills the process group.
		seconds := strconv.Itoa(int(cmd.Timeout.Seconds()) + 2)
		line += "{ (n=" + seconds + "; while kill -0 $$ && [ $((n -= 1)) -ge 0 ]; do sleep 1; done; " +
			"[ $n -ge 0 ] || kill -s KILL -- -$$ || kill -s KILL $$) </dev/null >/dev/null 2>&1 & } && "
	}
	line += "exec"
	for _, arg := range cmd.Args {
		line += " " + quote(arg)
	}
	return line
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
