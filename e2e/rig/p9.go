package rig

import (
	"errors"
	"io"
	"math"
	"net"
	"path"
	"strings"
	"syscall"

	"github.com/hugelgupf/p9/linux"
	"github.com/hugelgupf/p9/p9"
)

// P9Client is the p9 library's client, attached to one export.
type P9Client struct {
	Root   p9.File
	client *p9.Client
}

// DialP9 connects and attaches.
func DialP9(addr, export string) (*P9Client, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	c := &P9Client{}
	if c.client, err = p9.NewClient(conn, p9.WithMessageSize(1<<20)); err == nil {
		c.Root, err = c.client.Attach(export)
	}
	if err != nil {
		conn.Close()
		return nil, P9Errno(err)
	}
	return c, nil
}

// P9Errno turns the p9 library's errno into a syscall.Errno, and leaves any other error as it is.
func P9Errno(err error) error {
	if errno, ok := errors.AsType[linux.Errno](err); ok {
		return syscall.Errno(errno)
	}
	return err
}

// With calls use on a new fid for name, and then clunks it.
func (c *P9Client) With(name string, use func(p9.File) error) error {
	var names []string
	if name != "." {
		names = strings.Split(name, "/")
	}
	walked, f, err := c.Root.Walk(names)
	if err != nil {
		return P9Errno(err)
	}
	defer f.Close()
	if len(walked) < len(names) { // walk(5); the library takes it for success
		return syscall.ENOENT
	}
	return P9Errno(use(f))
}

// ReadFile implements Client.
func (c *P9Client) ReadFile(name string) (data []byte, err error) {
	err = c.With(name, func(f p9.File) error {
		if _, _, err := f.Open(p9.ReadOnly); err != nil {
			return err
		}
		data, err = io.ReadAll(io.NewSectionReader(f, 0, math.MaxInt64))
		return err
	})
	return data, err
}

// WriteFile implements Client.
func (c *P9Client) WriteFile(name string, data []byte) error {
	write := func(f p9.File) error {
		n, err := f.WriteAt(data, 0)
		if err == nil && n < len(data) {
			return io.ErrShortWrite
		}
		return err
	}
	err := c.With(name, func(f p9.File) error {
		if _, _, err := f.Open(p9.WriteOnly); err != nil {
			return err
		}
		if err := f.SetAttr(p9.SetAttrMask{Size: true}, p9.SetAttr{}); err != nil {
			return err
		}
		return write(f)
	})
	if !errors.Is(err, syscall.ENOENT) {
		return err
	}
	return c.With(path.Dir(name), func(dir p9.File) error {
		f, _, _, err := dir.Create(path.Base(name), p9.WriteOnly, 0o644, p9.NoUID, p9.NoGID)
		if err != nil {
			return err
		}
		return write(f) // f is dir's fid
	})
}

// Mkdir implements Client.
func (c *P9Client) Mkdir(name string) error {
	return c.With(path.Dir(name), func(dir p9.File) error {
		_, err := dir.Mkdir(path.Base(name), 0o755, p9.NoUID, p9.NoGID)
		return err
	})
}

// Link implements Linker.
func (c *P9Client) Link(existing, name string) error {
	return c.With(existing, func(f p9.File) error {
		return c.With(path.Dir(name), func(dir p9.File) error { return dir.Link(f, path.Base(name)) })
	})
}

// Symlink implements Linker.
func (c *P9Client) Symlink(target, name string) error {
	return c.With(path.Dir(name), func(dir p9.File) error {
		_, err := dir.Symlink(target, path.Base(name), p9.NoUID, p9.NoGID)
		return err
	})
}

// Remove implements Client.
func (c *P9Client) Remove(name string) error {
	return c.With(path.Dir(name), func(dir p9.File) error { return dir.UnlinkAt(path.Base(name), 0) })
}

// Rename implements Client.
func (c *P9Client) Rename(from, to string) error {
	return c.With(path.Dir(from), func(fromDir p9.File) error {
		return c.With(path.Dir(to), func(toDir p9.File) error {
			return fromDir.RenameAt(path.Base(from), toDir, path.Base(to))
		})
	})
}

// Close implements Client.
func (c *P9Client) Close() error { return c.client.Close() }
