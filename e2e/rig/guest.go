package rig

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// GuestConfig says how to boot a guest.
type GuestConfig struct {
	Log    string   // a file for what the guest prints if it fails
	Kernel string   // a Debian kernel package; "" is the distribution's default
	UML    bool     // user-mode Linux in place of QEMU: see scripts/uml-guest
	Host   bool     // no guest at all: the shells run on this machine
	Prefix []string // as in ServerConfig
}

func (c GuestConfig) command(args ...string) (*exec.Cmd, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	script := "guest"
	if c.UML {
		script = "uml-guest"
	}
	argv := slices.Concat(c.Prefix, []string{filepath.Join(root, "scripts", script)}, args)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = "/"
	if c.Kernel != "" {
		cmd.Env = append(cmd.Environ(), "GUEST_KERNEL="+c.Kernel)
	}
	return cmd, nil
}

// CheckGuest names the package that QEMU's guest lacks, if there is one.
func CheckGuest(kernel string) error {
	cmd, err := GuestConfig{Kernel: kernel}.command("--check")
	if err != nil {
		return err
	}
	_, err = Output(cmd)
	if exit, ok := errors.AsType[*ExitError](err); ok {
		return errors.New(strings.TrimSpace(exit.Stderr))
	}
	return err
}

// Guest is a running Linux kernel. It sees the host's files and programs, and
// what it writes to them stays in its memory. It caches them for good, so give
// it new files under new names.
type Guest struct {
	Host    string // the address at which the guest reaches the host's loopback
	process *Process

	mu       sync.Mutex
	listener *net.TCPListener
	control  net.Conn
}

// agent connects to the host, and starts a shell on a connection of its own for each line that it is sent.
const agent = `exec 3<>/dev/tcp/$HOST/$0; echo $HOST >&3
while read -r <&3; do bash 3>&- <>/dev/tcp/$HOST/$0 >&0 2>&0 & done`

// Boot starts a guest, which runs until Kill.
func Boot(config GuestConfig) (_ *Guest, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	g := &Guest{listener: listener}
	defer func() {
		if err != nil {
			g.Kill()
		}
	}()
	cmd, err := config.command("--timeout", "14400", "--", "bash", "-c", agent, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	if err != nil {
		return nil, err
	}
	if config.Host {
		cmd = exec.Command("bash", cmd.Args[len(cmd.Args)-3:]...)
		cmd.Dir, cmd.Env = "/", append(cmd.Environ(), "HOST=127.0.0.1")
	}
	if g.process, err = Start(cmd, config.Log); err != nil {
		return nil, err
	}
	err = g.process.Await(func() (err error) {
		g.control, err = g.accept(100 * time.Millisecond)
		return err
	})
	if err != nil {
		return nil, err
	}
	if _, err := fmt.Fscanln(g.control, &g.Host); err != nil {
		return nil, fmt.Errorf("read the guest's greeting: %w", err)
	}
	if config.Host {
		return g, nil
	}
	if err := g.setClock(); err != nil {
		return nil, err
	}
	return g, nil
}

// setClock corrects a clock that starts up to a second out, which make and tar would report.
func (g *Guest) setClock() error {
	sh, err := g.Shell()
	if err != nil {
		return err
	}
	defer sh.Close()
	for range 2 { // the first is late by the time that it takes to load date
		if _, err := sh.Run(fmt.Sprintf("date --set @%.6f", float64(time.Now().UnixMicro())/1e6)); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guest) accept(wait time.Duration) (net.Conn, error) {
	if err := g.listener.SetDeadline(time.Now().Add(wait)); err != nil {
		return nil, err
	}
	return g.listener.Accept()
}

// Kill ends the guest as a power cut would: nothing is flushed, closed or unmounted.
func (g *Guest) Kill() {
	if g.process != nil {
		_ = g.process.Stop() // the script reports the signal as its status
	}
	if g.control != nil {
		g.control.Close()
	}
	g.listener.Close()
}

// Shell is root's bash in a guest. Its directory, variables and open
// descriptors last from one Run to the next.
type Shell struct {
	Timeout time.Duration // for each Run
	conn    net.Conn
	output  *bufio.Reader
}

// A reply ends with a NUL, a status and a newline.
const prelude = `set -Eeuo pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
exec 100>&1
trap 'printf "\0%d\n" $? >&100' EXIT
export LC_ALL=C`

// Shell starts a new shell. Several can run at once.
func (g *Guest) Shell() (*Shell, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, err := io.WriteString(g.control, "\n"); err != nil {
		return nil, err
	}
	conn, err := g.accept(patience)
	if err != nil {
		return nil, fmt.Errorf("start a shell in the guest: %w\n%s", err, g.process.Log())
	}
	sh := &Shell{Timeout: 5 * time.Minute, conn: conn, output: bufio.NewReader(conn)}
	if _, err := io.WriteString(conn, prelude+"\n"); err != nil {
		conn.Close()
		return nil, err
	}
	return sh, nil
}

// Run runs a script under `set -euo pipefail`, and returns what it printed on
// both streams, without the final newline. The script must not print a NUL. If
// it fails the shell ends, and the error is an *ExitError.
func (sh *Shell) Run(script string) (string, error) {
	if err := sh.conn.SetDeadline(time.Now().Add(sh.Timeout)); err != nil {
		return "", err
	}
	if _, err := fmt.Fprintf(sh.conn, "eval %s </dev/null; printf '\\0%%d\\n' 0\n", Quote(script)); err != nil {
		return "", err
	}
	out, err := sh.output.ReadString(0)
	var status int
	if err == nil {
		out = out[:len(out)-1]
		_, err = fmt.Fscanln(sh.output, &status)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("in the guest: %s: %w\n%s", script, err, out)
	case status != 0:
		err = &ExitError{Command: "in the guest: " + script, Status: status, Stdout: out}
	}
	return strings.TrimSuffix(out, "\n"), err
}

// Close ends the shell once it is idle.
func (sh *Shell) Close() error { return sh.conn.Close() }

// Quote makes s one word for the shell.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
