package workspace

import (
	"context"
	"fmt"
	"strings"
)

// checkRoot refuses a root that is a file, and points out one that may be mistyped.
func (w *Workspace) checkRoot(ctx context.Context) error {
	if w.opts.Root == "" || w.shared.failure() != nil {
		return nil
	}
	head, err := w.Head(ctx)
	if err == nil && head.Tree == EmptyTree {
		w.log.Warn("the branch has nothing at the root, so sessions start empty", "root", w.opts.Root)
	}
	return err
}

// served returns the tree at the root. If a commit has nothing there, it is empty.
func (w *Workspace) served(tree Hash) (Hash, error) {
	if w.opts.Root == "" {
		return tree, nil
	}
	for name := range strings.SplitSeq(w.opts.Root, "/") {
		t, err := w.Tree(tree)
		if err != nil {
			return tree, err
		}
		file, below := t.entry(name).split()
		if file.exists() {
			return tree, fmt.Errorf("the root %s is not a folder of the repository: %s is a file, a symlink or a submodule", quotePath(w.opts.Root), quotePath(name))
		}
		tree = below
	}
	return tree, nil
}

// graft returns the tree that is whole with another at root. It is the reverse of served.
func (d *draft) graft(whole Hash, root string, served Hash) (Hash, error) {
	if root == "" {
		return served, nil
	}
	t, err := d.tree(whole)
	if err != nil {
		return whole, err
	}
	name, rest, _ := strings.Cut(root, "/")
	_, below := t.entry(name).split()
	if below, err = d.graft(below, rest, served); err != nil {
		return whole, err
	}
	return d.edit(t, map[string]Entry{name: dirEntry(below)}), nil
}

// hides reports whether sessions cannot see a path of the repository.
func (w *Workspace) hides(path string) bool {
	if w.opts.Root != "" {
		var inside bool
		if path, inside = strings.CutPrefix(path, w.opts.Root+"/"); !inside {
			return true
		}
	}
	return w.opts.Rules.At(path).Verdict(false).Hidden
}
