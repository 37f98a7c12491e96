package cli

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/wsfsd/wsfsd/internal/control"
)

// onTerminal reports whether all three streams are terminals. A command's own terminal has one output, so it suits no other case.
func (a *app) onTerminal() bool {
	for _, stream := range []io.Writer{os.Stdin, a.stdout, a.stderr} {
		if f, ok := stream.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
			return false
		}
	}
	return true
}

// inBackground reports whether stdin is a terminal that would stop this process for reading it.
func inBackground() bool {
	foreground, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	return err == nil && foreground != unix.Getpgrp()
}

// makeRaw leaves echo, line editing and Ctrl-C to the command's terminal.
func makeRaw() (restore func(), err error) {
	state, err := term.MakeRaw(unix.Stdin)
	return func() { _ = term.Restore(unix.Stdin, state) }, err
}

func terminalSize() *control.TerminalSize {
	columns, rows, _ := term.GetSize(unix.Stdin) // zero means unknown to the command too
	return &control.TerminalSize{Rows: uint16(rows), Columns: uint16(columns)}
}
