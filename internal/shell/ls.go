package shell

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

func ls(c *call) {
	if len(c.args) == 0 {
		c.args = []string{"."}
	}
	var files, dirs []vfs.Entry
	c.hold(4 * itemCost * len(c.args))
	for _, name := range c.args {
		node, err := c.stat(name, vfs.FollowDirs)
		if node.Mode.IsSymlink() && !c.flags.has("l", "n", "d", "F") {
			if target, _ := c.stat(name, vfs.FollowAll); target.Mode.IsDir() {
				node = target
			}
		}
		switch {
		case c.failed("cannot access '"+name+"'", err):
		case node.Mode.IsDir() && !c.flags.has("d"):
			dirs = append(dirs, vfs.Entry{Name: name, Attr: node})
		default:
			files = append(files, vfs.Entry{Name: name, Attr: node})
		}
	}
	c.orderEntries(files)
	c.orderEntries(dirs)
	c.printEntries(files, dirs)
	for i := range dirs {
		c.listDirectory(&dirs[i], i > 0 || len(files) > 0)
	}
}

func (c *call) listDirectory(dir *vfs.Entry, gap bool) {
	defer c.releaseTo(c.held)
	if gap {
		c.print("\n")
	}
	if len(c.args) > 1 || c.flags.has("R") {
		c.print(dir.Name, ":\n")
	}
	entries, err := c.entries(&dir.Attr, vfs.Detail(c.flags.has("l", "n", "t", "S", "F")))
	if c.failed(dir.Name, err) {
		return
	}
	switch c.flags.latest("a", "A") {
	case "a":
		parent, _ := c.stat(below(dir.Name, ".."), vfs.FollowAll)
		entries = append(entries, vfs.Entry{Name: ".", Attr: dir.Attr}, vfs.Entry{Name: "..", Attr: parent})
	case "":
		entries = slices.DeleteFunc(entries, func(e vfs.Entry) bool { return e.Name[0] == '.' })
	}
	c.orderEntries(entries)
	if c.flags.has("l", "n") {
		var used uint64
		for i := range entries {
			used += (entries[i].Attr.Used + 1023) &^ 1023
		}
		c.print("total ", c.size(used, 1024), "\n")
	}
	c.printEntries(entries, nil)
	for _, e := range entries {
		if c.flags.has("R") && e.Attr.Mode.IsDir() && !vfs.IsDots(e.Name) {
			e.Name = below(dir.Name, e.Name)
			c.listDirectory(&e, true)
		}
	}
}

func (c *call) orderEntries(entries []vfs.Entry) {
	by, reverse, grouped := c.flags.latest("t", "S"), c.flags.has("r"), c.flags.has("group-directories-first")
	slices.SortFunc(entries, func(a, b vfs.Entry) (order int) {
		if grouped && a.Attr.Mode.IsDir() != b.Attr.Mode.IsDir() {
			return 2*statusOf(a.Attr.Mode.IsDir()) - 1
		}
		switch by {
		case "t":
			order = cmp.Compare(b.Attr.Mtime, a.Attr.Mtime)
		case "S":
			order = cmp.Compare(b.Attr.Size, a.Attr.Size)
		}
		if order = cmp.Or(order, strings.Compare(a.Name, b.Name)); reverse {
			return -order
		}
		return order
	})
}

// printEntries prints one entry a line. As in GNU's ls, the columns also fit those of others.
func (c *call) printEntries(entries, others []vfs.Entry) {
	long := c.flags.has("l", "n")
	columns := func(a *vfs.Attr) [4]string {
		return [4]string{fmt.Sprint(a.Nlink), fmt.Sprint(a.UID), fmt.Sprint(a.GID), c.size(a.Size, 1)}
	}
	var widths [4]int
	if long {
		for _, e := range slices.Concat(entries, others) {
			for i, text := range columns(&e.Attr) {
				widths[i] = max(widths[i], len(text))
			}
		}
	}
	for i := range entries {
		node := &entries[i].Attr
		if long {
			c.print(modeString(node.Mode))
			for i, text := range columns(node) {
				c.printf(" %*s", widths[i], text)
			}
			layout, modified := " Jan _2 15:04 ", node.Mtime.Time().UTC()
			if age := time.Since(modified); age < -time.Minute || age > 4383*time.Hour { // six months
				layout = " Jan _2  2006 "
			}
			c.print(modified.Format(layout))
		}
		c.print(entries[i].Name)
		switch classify := c.flags.has("F"); {
		case node.Mode.IsSymlink() && long:
			c.print(" -> ", c.linkTarget(node))
		case node.Mode.IsDir() && c.flags.has("F", "p"):
			c.print("/")
		case node.Mode.IsSymlink() && classify:
			c.print("@")
		case node.Mode&0o111 != 0 && classify:
			c.print("*")
		}
		c.print("\n")
	}
}

func (c *call) linkTarget(node *vfs.Attr) string {
	target := make([]byte, node.Size)
	n, err := c.tree.ReaderAt(node.Ino).ReadAt(target, 0)
	c.ended(err)
	return string(target[:n])
}

// typeLetter is a node's type as find names it.
func typeLetter(mode vfs.Mode) string { return string("?pc?d?b?f?l?s???"[mode>>12&15]) }

func modeString(mode vfs.Mode) string {
	return strings.Replace(typeLetter(mode), "f", "-", 1) + mode.FileMode().Perm().String()[1:]
}

// size gives bytes in units, or with -h as 1.5K.
func (c *call) size(n, unit uint64) string {
	if !c.flags.has("h") || n < 1024 {
		return strconv.FormatUint(n/unit, 10)
	}
	x, prefix := float64(n)/1024, 0
	for ; math.Ceil(x) >= 1024; prefix++ {
		x /= 1024
	}
	if tenths := math.Ceil(x * 10); tenths < 100 {
		return fmt.Sprintf("%.1f%c", tenths/10, "KMGTPE"[prefix])
	}
	return fmt.Sprintf("%.0f%c", math.Ceil(x), "KMGTPE"[prefix])
}
