//go:build linux

// Command stock serves a folder with the server of the p9 or the go-nfs
// library, on that library's own backend, for comparison with wsfsd.
//
//	stock 9p|nfs3 DIR PORT
//
// It listens on loopback and asks for no key. The 9P aname is empty, and the NFS path is "/".
package main

import (
	"errors"
	"log"
	"net"
	"os"
	"time"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/hugelgupf/p9/fsimpl/localfs"
	"github.com/hugelgupf/p9/p9"
	nfs "github.com/willscott/go-nfs"
	"github.com/willscott/go-nfs/helpers"
	"golang.org/x/sys/unix"
)

// handles is the size of go-nfs's handle cache. A handle that falls out of it goes stale.
const handles = 1 << 20

func main() {
	log.Fatal(serve(os.Args[1:]))
}

func serve(args []string) error {
	if len(args) != 3 || args[0] != "9p" && args[0] != "nfs3" {
		return errors.New("usage: stock 9p|nfs3 DIR PORT")
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", args[2]))
	if err != nil {
		return err
	}
	if args[0] == "9p" {
		return p9.NewServer(localfs.Attacher(args[1])).Serve(listener)
	}
	handler := helpers.NewNullAuthHandler(hostFS{osfs.New(args[1])})
	return nfs.Serve(listener, helpers.NewCachingHandler(handler, handles))
}

// hostFS adds the calls that osfs lacks, so that none of go-nfs's failures is for want of them.
type hostFS struct{ billy.Filesystem }

var _ nfs.UnixChange = hostFS{}

func (h hostFS) path(name string) string { return h.Join(h.Root(), name) }

func (h hostFS) Chmod(name string, mode os.FileMode) error { return os.Chmod(h.path(name), mode) }
func (h hostFS) Chown(name string, uid, gid int) error     { return os.Chown(h.path(name), uid, gid) }
func (h hostFS) Lchown(name string, uid, gid int) error    { return os.Lchown(h.path(name), uid, gid) }
func (h hostFS) Link(old, name string) error               { return os.Link(h.path(old), h.path(name)) }
func (h hostFS) Mkfifo(name string, mode uint32) error     { return unix.Mkfifo(h.path(name), mode) }
func (h hostFS) Socket(name string) error                  { return h.Mknod(name, unix.S_IFSOCK|0o755, 0, 0) }

func (h hostFS) Chtimes(name string, atime, mtime time.Time) error {
	return os.Chtimes(h.path(name), atime, mtime)
}

func (h hostFS) Mknod(name string, mode, major, minor uint32) error {
	return unix.Mknod(h.path(name), mode, int(unix.Mkdev(major, minor)))
}
