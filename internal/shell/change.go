package shell

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

var errRoot = errors.New("the root of the workspace cannot be removed or moved")

// destination is inTree for a path that is to be made.
func (c *call) destination(name string) (string, error) {
	path, err := c.inTree(name)
	if name != "" && errors.Is(err, fs.ErrNotExist) {
		err = errAbove
	}
	return path, err
}

// removable is inTree for a name that is to be removed or moved.
func (c *call) removable(name string) (string, error) {
	inTree, err := c.inTree(name)
	switch {
	case errors.Is(err, errAbove), err == nil && path.Clean(inTree) == ".":
		return "", errRoot
	case err == nil && vfs.IsDots(path.Base(name)):
		return "", syscall.EINVAL
	}
	return inTree, err
}

func mkdir(c *call) {
	for _, name := range c.operands() {
		dir, err := c.destination(name)
		if err == nil && !c.flags.has("p") {
			parent, _ := path.Split(strings.TrimRight(dir, "/"))
			if _, err = c.tree.Lstat(dir); err == nil {
				err = syscall.EEXIST
			} else {
				_, err = c.tree.Stat(parent)
			}
		}
		if err == nil {
			_, err = c.tree.MkdirAll(dir, 0o755)
		}
		c.failed("cannot create directory '"+name+"'", err)
	}
}

func touch(c *call) {
	for _, name := range c.operands() {
		path, err := c.destination(name)
		if err == nil {
			var node vfs.Attr
			switch node, err = c.tree.Stat(path); {
			case err == nil:
				_, err = c.tree.FS.SetAttr(&c.tree.Caller, node.Ino, vfs.SetAttr{Fields: vfs.FieldAtimeNow | vfs.FieldMtimeNow})
			case !errors.Is(err, fs.ErrNotExist):
			case c.flags.has("c"):
				err = nil
			default:
				_, _, err = c.statOrMake(path)
			}
		}
		c.failed("cannot touch '"+name+"'", err)
	}
}

func rm(c *call) {
	if c.flags.has("f") && len(c.args) == 0 {
		return
	}
	for _, name := range c.operands() {
		var node vfs.Attr
		path, err := c.removable(name)
		if err == nil {
			node, err = c.tree.Lstat(path)
		}
		switch {
		case c.flags.has("f") && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)):
			continue
		case err != nil:
		case c.flags.has("r"):
			err = c.tree.RemoveAll(path)
		case node.Mode.IsDir() && !c.flags.has("d"):
			err = syscall.EISDIR
		default:
			err = c.tree.Remove(path)
		}
		c.failed("cannot remove '"+name+"'", err)
	}
}

// transfer pairs the sources of cp or mv with their destinations.
func (c *call) transfer(verb string, do func(from, toInTree string) error) {
	sources, target := c.operands(), c.flags.last("t")
	if target == "" {
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	}
	node, _ := c.stat(target, vfs.FollowAll)
	into := node.Mode.IsDir() && !c.flags.has("T")
	switch {
	case len(sources) == 0:
		c.usage("missing destination after '%s'", target)
	case !into && (len(sources) > 1 || c.flags.has("t")):
		c.usage("target '%s' is not a directory", target)
	}
	made := map[string]bool{}
	for _, from := range sources {
		to := target
		if base := path.Base(from); into && base != ".." {
			to = below(target, base)
		}
		if _, err := c.stat(to, vfs.FollowDirs); err == nil && c.flags.latest("n", "f") == "n" {
			continue
		}
		path, err := c.destination(to)
		if source, _ := c.stat(from, vfs.FollowDirs); made[to] && !source.Mode.IsDir() {
			err = errors.New("it would overwrite a file that this command has just made")
		}
		if err == nil {
			err = do(from, path)
		}
		if c.failed("cannot "+verb+" '"+from+"' to '"+to+"'", err) {
			continue
		}
		if made[to] = true; c.flags.has("v") {
			c.print(map[string]string{"move": "renamed "}[verb], "'", from, "' -> '", to, "'\n")
		}
	}
}

func cp(c *call) {
	c.transfer("copy", func(name, to string) error {
		from, err := c.inTree(name)
		if err != nil {
			return err
		}
		node, err := c.tree.Lstat(from)
		recursive := c.flags.has("r", "a")
		if err == nil && !recursive && node.Mode.IsSymlink() {
			from, node, err = c.follow(from)
		}
		switch {
		case err != nil:
			return err
		case node.Mode.IsDir() && !recursive:
			return errors.New("it is a directory, and -r was not given")
		}
		if err := c.tree.Copy(from, to); err != nil || !c.flags.has("p", "a") {
			return err
		}
		return c.preserve(from, to, &node)
	})
}

// follow returns a path of what a symlink leads to, whose last name is no symlink.
func (c *call) follow(link string) (string, vfs.Attr, error) {
	node, err := c.tree.Stat(link) // which also rules out a loop
	for err == nil {
		c.check()
		target, notLink := c.tree.Readlink(link)
		if notLink != nil {
			break
		}
		dir, _ := path.Split(link)
		link = dir + target
	}
	return link, node, err
}

// preserve gives a copy the modes and times of its original.
func (c *call) preserve(from, to string, top *vfs.Attr) error {
	stamp := func(sub string, node vfs.Attr) error {
		c.check()
		made, err := c.tree.Lstat(strings.TrimSuffix(below(to, sub), "/"))
		if err == nil && !node.Mode.IsSymlink() {
			_, err = c.tree.FS.SetAttr(&c.tree.Caller, made.Ino,
				vfs.SetAttr{Fields: vfs.FieldMode | vfs.FieldAtime | vfs.FieldMtime, Mode: node.Mode, Atime: node.Atime, Mtime: node.Mtime})
		}
		return err
	}
	if err := stamp("", *top); err != nil || !top.Mode.IsDir() {
		return err
	}
	return c.tree.Walk(from, vfs.WithAttrs, stamp)
}

func mv(c *call) {
	c.transfer("move", func(name, to string) error {
		from, err := c.removable(name)
		if err != nil {
			return err
		}
		if err = c.tree.Rename(from, to); !errors.Is(err, syscall.EXDEV) {
			return err
		}
		// Across a source's edge, the original goes only once the copy is durable.
		if err = c.tree.Copy(from, to); err == nil {
			err = c.tree.Sync()
		}
		if err != nil {
			return err
		}
		return c.tree.RemoveAll(from)
	})
}
