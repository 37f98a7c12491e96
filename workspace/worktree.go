package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// HasUncommittedEdits reports whether the work tree's tracked files differ from
// HEAD. It reads only files whose times differ from the index, and ignores untracked ones.
func (w *Workspace) HasUncommittedEdits(ctx context.Context) (bool, error) {
	if w.local == nil || w.local.WorkTree == "" {
		return false, nil
	}
	f, err := os.Open(filepath.Join(w.local.GitDir, "index"))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer f.Close()
	// go-git knows neither a split or sparse index nor index.skipHash, but by then it has read the entries.
	var idx index.Index
	err = index.NewDecoder(f).Decode(&idx)
	partial := errors.Is(err, index.ErrUnknownExtension)
	if err != nil && !partial && !errors.Is(err, index.ErrInvalidChecksum) {
		return false, err
	}
	for _, e := range idx.Entries {
		if e.Name != "" && !e.SkipWorktree && e.Mode != filemode.Submodule && isEdited(filepath.Join(w.local.WorkTree, e.Name), e) {
			return true, nil
		}
	}
	if partial {
		return false, nil
	}
	return w.hasStagedEdits(ctx, &idx)
}

func isEdited(path string, e *index.Entry) bool {
	info, err := os.Lstat(path)
	switch {
	case err != nil || e.Size != 0 && uint32(info.Size()) != e.Size: // git zeroes a size that it doubts
		return true
	case info.ModTime().Equal(e.ModifiedAt) && uint32(info.Size()) == e.Size:
		return false
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := os.Readlink(path)
		return plumbing.ComputeHash(plumbing.BlobObject, []byte(target)) != e.Hash
	case !info.Mode().IsRegular() || info.Size() > maxSmallBlob:
		return true
	}
	data, _ := os.ReadFile(path)
	return plumbing.ComputeHash(plumbing.BlobObject, data) != e.Hash
}

func (w *Workspace) hasStagedEdits(ctx context.Context, idx *index.Index) (bool, error) {
	tip, err := w.store.Ref(ctx, plumbing.HEAD)
	if err != nil {
		return false, err
	}
	head, err := w.wholeRevision(tip)
	if err != nil {
		return false, err
	}
	if idx.Cache != nil && slices.ContainsFunc(idx.Cache.Entries, func(e index.TreeEntry) bool { return e.Path == "" && e.Hash == head.Tree }) {
		return false, nil
	}
	files, err := w.Files(head.Tree, "")
	if err != nil {
		return false, err
	}
	return !slices.EqualFunc(files, idx.Entries, func(f File, e *index.Entry) bool {
		return f.Path == e.Name && f.Entry == Entry{e.Mode, e.Hash}
	}), nil
}
