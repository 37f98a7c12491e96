// Package rig sets up the real parts that the end-to-end tests and the
// benchmarks drive: the binary, git repositories, a server, a Linux guest, and
// a client for each protocol. It runs from inside the checkout.
package rig

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
)

// Root returns the top of the checkout.
func Root() (string, error) {
	gomod, err := Output(exec.Command("go", "env", "GOMOD"))
	return filepath.Dir(gomod), err
}

// Build compiles a main package of this module, such as "cmd/wsfsd", into dir
// and returns the program's path.
func Build(dir, pkg string) (string, error) {
	return compile(filepath.Join(dir, filepath.Base(pkg)), pkg, "build", "-buildvcs=false")
}

// BuildTest is Build for the test binary of a package.
func BuildTest(dir, pkg string) (string, error) {
	return compile(filepath.Join(dir, filepath.Base(pkg)+".test"), pkg, "test", "-c", "-vet=off")
}

func compile(program, pkg string, verb ...string) (string, error) {
	cmd := exec.Command("go", append(verb, "-o", program, "github.com/wsfsd/wsfsd/"+pkg)...)
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	_, err := Output(cmd)
	return program, err
}

// ExitError is a command that ran and failed.
type ExitError struct {
	Command        string
	Status         int
	Stdout, Stderr string
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("%s: exit status %d\n%s%s", e.Command, e.Status, e.Stdout, e.Stderr)
}

// Output runs cmd and returns its standard output without the final newline.
// If the command fails, the error is an *ExitError.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = &ExitError{strings.Join(cmd.Args, " "), exit.ExitCode(), stdout.String(), stderr.String()}
	}
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// portsTried keeps a process from choosing a port again before its first user has bound it.
// It goes up by two, since NFS-Ganesha also takes the port after its own.
var portsTried atomic.Int64

// FreeAddr returns an unused loopback address. Its port is below the kernel's
// ephemeral range, so no outgoing connection takes it while a server restarts.
func FreeAddr() (addr string, err error) {
	for range 100 {
		addr = "127.0.0.1:" + strconv.Itoa(10000+(os.Getpid()*997+int(portsTried.Add(2)))%22000)
		var l net.Listener
		if l, err = net.Listen("tcp", addr); err == nil {
			return addr, l.Close()
		}
	}
	return "", fmt.Errorf("no free port: %w", err)
}
