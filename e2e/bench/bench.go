//go:build linux

package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

// bench is one run of the program.
type bench struct {
	rounds int
	rows   *regexp.Regexp
	alone  bool
	tree   string // that the repository is made from
	keep   string // holds the repositories

	dir, binary string
	suite       string
	cleanups    []func()
	repo        *repository
	headlines   []bar
}

// failure is a panic that ends a suite. No step of a benchmark can go on after an error.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func expect(ok bool, format string, args ...any) {
	if !ok {
		check(fmt.Errorf(format, args...))
	}
}

// scope runs f, and then undoes what it set up.
func (b *bench) scope(f func()) (err error) {
	outer := len(b.cleanups)
	defer func() {
		for _, undo := range slices.Backward(b.cleanups[outer:]) {
			undo()
		}
		b.cleanups = b.cleanups[:outer]
		switch v := recover().(type) {
		case nil:
		case failure:
			err = fmt.Errorf("%s: %w", b.suite, v.error)
		default:
			panic(v)
		}
	}()
	f()
	return nil
}

func (b *bench) cleanup(undo func()) { b.cleanups = append(b.cleanups, undo) }

// tmpfs is a parent for tempDir that is in memory.
const tmpfs = "/dev/shm"

// tempDir makes a folder in parent, or on the disk of $TMPDIR if that is empty.
func (b *bench) tempDir(parent string) string {
	dir := must(os.MkdirTemp(parent, "bench"))
	b.cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// server is a running wsfsd whose errors end the suite.
type server struct{ *rig.Server }

// serve starts wsfsd with its state in parent, as for tempDir.
func (b *bench) serve(parent string, args ...string) server {
	s := must(rig.Serve(rig.ServerConfig{Binary: b.binary, Dir: b.tempDir(parent), Args: args}))
	b.cleanup(func() { _ = s.Stop() })
	return server{s}
}

func (s server) run(args ...string) string { return must(s.Run(args...)) }

// begin makes a session and returns its key.
func (s server) begin(name string, flags ...string) rig.Access {
	s.run(append([]string{"new", name}, flags...)...)
	return must(s.Access(name))
}

func (s server) restart() {
	check(s.Stop())
	check(s.Start())
}

// peer is another project's server.
type peer struct {
	name, addr string
	export     string // the NFS path or the 9P aname
	mountAddr  string
	pid        int
	await      func(ready func() error) error
}

// startPeer serves dir with one of the servers of scripts/peer, or with a stock library's.
func (b *bench) startPeer(name, dir string) peer {
	p := peer{name: name, addr: must(rig.FreeAddr()), export: dir}
	host, port, _ := net.SplitHostPort(p.addr)
	p.mountAddr = p.addr
	cmd := exec.Command(filepath.Join(must(rig.Root()), "scripts", "peer"), name, dir, port)
	switch name {
	case "ganesha":
		p.mountAddr = net.JoinHostPort(host, strconv.Itoa(must(strconv.Atoi(port))+1))
	case "go-nfs":
		p.export, cmd = "/", exec.Command(must(rig.Build(b.dir, "e2e/stock")), "nfs3", dir, port)
	case "p9":
		p.export, cmd = "", exec.Command(must(rig.Build(b.dir, "e2e/stock")), "9p", dir, port)
	}
	process := must(rig.Start(cmd, filepath.Join(b.dir, name+".log")))
	b.cleanup(process.Kill)
	check(process.Await(func() error {
		conn, err := net.Dial("tcp", p.mountAddr)
		if err == nil {
			conn.Close()
		}
		return err
	}))
	p.pid, p.await = process.PID(), process.Await
	return p
}

// peers returns names, unless wsfsd runs alone.
func (b *bench) peers(names ...string) []string {
	if b.alone {
		return nil
	}
	return names
}
