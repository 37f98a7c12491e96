package fusefs

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/wsfsd/wsfsd/vfs"
)

// cacheSeconds is how long the kernel may keep an answer. It is told of every change, so any time would do.
const cacheSeconds = 24 * 60 * 60

// Server is one FUSE connection. It ends when its last mount has gone.
type Server struct {
	cache *kernelCache
	done  chan struct{}
}

// fileSystem answers the kernel's requests. What it leaves out gives ENOSYS.
type fileSystem struct {
	fuse.RawFileSystem
	Options
	fs    vfs.FS
	log   *slog.Logger
	cache *kernelCache
	locks lockHolder
}

// NewServer returns a server that can take invalidations. Call Serve next.
func NewServer() *Server { return &Server{cache: newKernelCache(), done: make(chan struct{})} }

// Serve takes over device, a descriptor of /dev/fuse that has been mounted with
// default_permissions, and answers its requests in the background.
func (s *Server) Serve(device int, fsys vfs.FS, opts Options, log *slog.Logger) error {
	opts.Root = cmp.Or(opts.Root, vfs.Root)
	f := &fileSystem{RawFileSystem: fuse.NewDefaultRawFileSystem(), Options: opts, fs: fsys, log: log, cache: s.cache}
	f.locks = lockHolder{table: fsys.Locks(), client: fsys.Locks().NewClient(), held: map[vfs.Ino]map[uint64]lockUser{}}
	conn, err := fuse.NewServer(f, "/dev/fd/"+strconv.Itoa(device), &fuse.MountOptions{
		MaxWrite: vfs.MaxWrite, MaxBackground: 64, DisableSplice: true,
		EnableLocks: !opts.Private, EnableSymlinkCaching: true, ExplicitDataCacheControl: true,
		// With KILLPRIV_V2 the kernel asks for security.capability once a file, and not once a write.
		ExtraCapabilities:    fuse.CAP_HANDLE_KILLPRIV_V2 | fuse.CAP_NO_OPENDIR_SUPPORT,
		DisabledCapabilities: fuse.CAP_PASSTHROUGH,
		Logger:               slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		PanicHandler:         func(v any) fuse.Status { return f.status(fmt.Errorf("panic: %v", v)) },
	})
	if err != nil {
		close(s.done)
		return fmt.Errorf("start FUSE: %w", err)
	}
	s.cache.start(fsys, opts.Root)
	go func() {
		defer close(s.done)
		var notifying sync.WaitGroup
		notifying.Go(func() { s.cache.notify(conn) })
		conn.Serve()
		s.cache.stop()
		notifying.Wait()
		f.locks.table.DropClient(f.locks.client)
	}()
	return nil
}

// Done is closed once the connection has ended, and its holds and locks with it.
func (s *Server) Done() <-chan struct{} { return s.done }

// swap turns the kernel's number for a node into the tree's, or back. The kernel calls its root 1.
func swap(id uint64, root vfs.Ino) uint64 {
	switch id {
	case fuse.FUSE_ROOT_ID:
		return uint64(root)
	case uint64(root):
		return fuse.FUSE_ROOT_ID
	}
	return id
}

func (f *fileSystem) ino(id uint64) vfs.Ino { return vfs.Ino(swap(id, f.Root)) }

// caller is trusted, since the kernel has checked the modes.
func (f *fileSystem) caller(h *fuse.InHeader) *vfs.Caller {
	c := &vfs.Caller{Owner: vfs.Owner{UID: h.Uid, GID: h.Gid}, Trusted: true, Private: f.Private}
	if f.Squash != nil {
		c.Owner = f.Squash.Stored
	}
	return c
}

func (f *fileSystem) status(err error) fuse.Status {
	if err == nil {
		return fuse.OK
	}
	if errno, ok := err.(syscall.Errno); ok { //nolint:errorlint // only a bare errno is an expected failure
		return fuse.Status(errno)
	}
	if errors.Is(err, vfs.ErrChanged) {
		return fuse.Status(syscall.ESTALE)
	}
	f.log.Error("a request failed", "error", err)
	return fuse.EIO
}

func (f *fileSystem) StatFs(_ <-chan struct{}, h *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	st, err := f.fs.StatFS(f.caller(h))
	*out = fuse.StatfsOut{
		Blocks: st.Bytes / blockSize, Bfree: st.FreeBytes / blockSize, Bavail: st.FreeBytes / blockSize,
		Files: st.Nodes, Ffree: st.FreeNodes, Bsize: blockSize, Frsize: blockSize, NameLen: vfs.MaxName,
	}
	return f.status(err)
}
