package rig

import (
	"math"
	"path"
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/protonfs/nfstest"
	"github.com/wsfsd/wsfsd/vfs"
)

// NFSClient speaks NFSv3 as root, by path and by handle, one request at a time.
type NFSClient struct {
	Root   Handle
	fs     *nfstest.FS
	caller *vfs.Caller
}

// Handle is an NFS file handle.
type Handle []byte

const nfsChunk = 256 << 10

// DialNFS connects and mounts.
func DialNFS(addr, export string) (*NFSClient, error) {
	fs, err := nfstest.Mount(addr, export)
	if err != nil {
		return nil, err
	}
	return &NFSClient{fs.Handle(vfs.Root).Data, fs, &vfs.Caller{}}, nil
}

// SetXID gives the next request that XID. Setting it back repeats one.
func (c *NFSClient) SetXID(xid uint32) { c.fs.Conn().SetXID(xid) }

func (c *NFSClient) find(name string) (vfs.Ino, error) {
	ino := vfs.Root
	if name == "." {
		return ino, nil
	}
	for part := range strings.SplitSeq(name, "/") {
		node, _, err := c.fs.Lookup(c.caller, ino, part)
		if err != nil {
			return 0, err
		}
		ino = node.Ino
	}
	return ino, nil
}

// Lookup returns the handle of a path.
func (c *NFSClient) Lookup(name string) (Handle, error) {
	ino, err := c.find(name)
	return c.fs.Handle(ino).Data, err
}

// GetAttr returns the attributes of a handle.
func (c *NFSClient) GetAttr(h Handle) (vfs.Attr, error) {
	return c.fs.GetAttr(c.caller, c.fs.Alias(h))
}

// CreateExclusive sends one exclusive CREATE.
func (c *NFSClient) CreateExclusive(dir Handle, name string, verifier uint64) (Handle, error) {
	made, err := c.fs.Create(c.caller, c.fs.Alias(dir), name, vfs.NewNode{Mode: vfs.TypeRegular, How: vfs.Verify, Verifier: verifier})
	return c.fs.Handle(made.Node.Ino).Data, err
}

// Read returns the content of a handle.
func (c *NFSClient) Read(h Handle) ([]byte, error) {
	var data vfs.Data
	if _, err := c.fs.Read(c.caller, c.fs.Alias(h), 0, math.MaxInt, &data); err != nil {
		return nil, err
	}
	content := make([]byte, data.Len())
	_, err := data.CopyTo(content)
	return content, err
}

// Write puts data at the start of a handle's file, with unstable writes.
func (c *NFSClient) Write(h Handle, data []byte) error { return c.write(c.fs.Alias(h), data) }

func (c *NFSClient) write(ino vfs.Ino, data []byte) error {
	var offset uint64
	for chunk := range slices.Chunk(data, nfsChunk) {
		if _, err := c.fs.Write(c.caller, ino, offset, chunk); err != nil {
			return err
		}
		offset += uint64(len(chunk))
	}
	return nil
}

func (c *NFSClient) create(name string, node vfs.NewNode) (vfs.Ino, error) {
	dir, err := c.find(path.Dir(name))
	if err != nil {
		return 0, err
	}
	made, err := c.fs.Create(c.caller, dir, path.Base(name), node)
	return made.Node.Ino, err
}

// ReadFile implements Client.
func (c *NFSClient) ReadFile(name string) ([]byte, error) {
	h, err := c.Lookup(name)
	if err != nil {
		return nil, err
	}
	return c.Read(h)
}

// WriteFile implements Client.
func (c *NFSClient) WriteFile(name string, data []byte) error {
	ino, err := c.create(name, vfs.NewNode{Mode: vfs.TypeRegular | 0o644, How: vfs.Reuse, Set: vfs.SetAttr{Fields: vfs.FieldSize}})
	if err != nil {
		return err
	}
	return c.write(ino, data)
}

// Mkdir implements Client.
func (c *NFSClient) Mkdir(name string) error {
	_, err := c.create(name, vfs.NewNode{Mode: vfs.TypeDir | 0o755})
	return err
}

// Symlink implements Linker.
func (c *NFSClient) Symlink(target, name string) error {
	_, err := c.create(name, vfs.NewNode{Mode: vfs.TypeSymlink | 0o777, Data: []byte(target)})
	return err
}

// Link implements Linker.
func (c *NFSClient) Link(existing, name string) error {
	file, err := c.find(existing)
	if err != nil {
		return err
	}
	dir, err := c.find(path.Dir(name))
	if err == nil {
		_, _, err = c.fs.Link(c.caller, file, dir, path.Base(name), vfs.Version{})
	}
	return err
}

// Remove implements Client.
func (c *NFSClient) Remove(name string) error {
	dir, err := c.find(path.Dir(name))
	if err == nil {
		_, err = c.fs.Remove(c.caller, dir, path.Base(name), vfs.Unlink, vfs.Version{})
	}
	return err
}

// Rename implements Client.
func (c *NFSClient) Rename(from, to string) error {
	fromDir, err := c.find(path.Dir(from))
	if err != nil {
		return err
	}
	toDir, err := c.find(path.Dir(to))
	if err == nil {
		_, _, err = c.fs.Rename(c.caller, fromDir, path.Base(from), toDir, path.Base(to))
	}
	return err
}

// Close implements Client.
func (c *NFSClient) Close() error { return c.fs.Close() }
