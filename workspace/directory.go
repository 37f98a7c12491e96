package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/internal/gitignore"
	"github.com/wsfsd/wsfsd/internal/hostdir"
	"github.com/wsfsd/wsfsd/internal/parallel"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

// directoryBranch records a plain directory as each start found it. The
// workspace's branch keeps up with it.
const directoryBranch = plumbing.ReferenceName("refs/heads/wsfsd/directory")

// hostFile is a file or a symlink in a plain directory.
type hostFile struct {
	Entry // its Hash is zero until it is known, and if the file vanished
	path  string
	size  int64
	stamp string
}

// scan lists what a commit of a plain directory holds.
type scan struct {
	ctx     context.Context
	now     func() time.Time
	root    string
	exclude []string
	files   []hostFile
}

// importDirectory commits what has changed in the directory since the last start.
func (w *Workspace) importDirectory(ctx context.Context) error {
	if w.upstream = directoryBranch; w.target == w.upstream {
		return fmt.Errorf("the branch %s is reserved", branchName(w.upstream))
	}
	last, err := w.store.Ref(ctx, w.upstream)
	if err == nil {
		err = w.commitDirectory(ctx, last)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", w.description.Location, err)
	}
	at, err := w.position(ctx)
	if err == nil && at.tip.IsZero() && !at.head.Commit.IsZero() {
		err = w.advance(ctx, at, at.head.Commit)
	}
	return err
}

func (w *Workspace) commitDirectory(ctx context.Context, last Hash) error {
	s := scan{ctx: ctx, now: w.opts.now, root: w.description.Location, exclude: []string{w.opts.StateDir}}
	for _, dir := range w.opts.Exclude {
		if dir, err := realPath(dir); err == nil {
			s.exclude = append(s.exclude, dir)
		}
	}
	if slices.Contains(s.exclude, s.root) {
		return errors.New("it is the state directory: choose another for the state")
	}
	if err := s.walk("", nil); err != nil {
		return err
	}
	before, err := w.wholeRevision(last)
	if err != nil {
		return err
	}
	b := pack.NewBuilder(w.cache.scratch)
	defer b.Close()
	cache := loadStatCache(filepath.Join(w.opts.StateDir, "statcache"))
	changes, err := s.compare(w, before.Tree, cache, b)
	if err != nil {
		return err
	}
	if len(changes) > 0 {
		if err := w.commitChanges(ctx, before, changes, b); err != nil {
			return err
		}
	}
	if err := cache.save(s.files); err != nil {
		w.log.Warn("the next start will read every file again", "error", err)
	}
	return nil
}

func (w *Workspace) commitChanges(ctx context.Context, before Revision, changes []Change, b *pack.Builder) error {
	d := w.newDraft()
	tree, err := d.apply(before.Tree, changes)
	if err != nil {
		return err
	}
	if err := d.addTo(b, tree); err != nil {
		return err
	}
	commit, err := w.addCommit(b, tree, w.author, "Import the directory\n", before.Commit)
	if err != nil {
		return err
	}
	release, err := w.store.AddPack(ctx, b)
	if err != nil {
		return err
	}
	defer release()
	for _, c := range changes {
		if err := d.check(c); err != nil {
			return err
		}
	}
	return w.store.SwapRef(ctx, w.upstream, before.Commit, commit)
}

// walk lists dir, which is "" or ends with a slash.
func (s *scan) walk(dir string, ignore *gitignore.Rules) error {
	entries, err := os.ReadDir(filepath.Join(s.root, dir))
	if err != nil {
		return unreadable(err)
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" && e.Type().IsRegular() }) {
		content, err := os.ReadFile(filepath.Join(s.root, dir, ".gitignore"))
		if err != nil {
			return err
		}
		ignore = ignore.With(strings.TrimSuffix(dir, "/"), content)
	}
	for _, e := range entries {
		path := dir + e.Name()
		host := filepath.Join(s.root, path)
		switch {
		case nameProblem(e.Name()) != "" || ignore.Ignored(path, e.IsDir()) || slices.Contains(s.exclude, host):
		case e.IsDir():
			err = s.walk(path+"/", ignore)
		default:
			err = s.add(path, host)
		}
		if err != nil {
			return err
		}
	}
	return s.ctx.Err()
}

func (s *scan) add(path, host string) error {
	var st unix.Stat_t
	if err := unix.Lstat(host, &st); err != nil {
		return unreadable(&fs.PathError{Op: "stat", Path: host, Err: err})
	}
	if e := (Entry{Mode: canonicalMode(uint64(st.Mode))}); e.isBlob() {
		if st.Size > MaxFileSize {
			return tooLarge(path)
		}
		s.files = append(s.files, hostFile{e, path, st.Size, hostdir.SafeStamp(&st, s.now())})
	}
	return nil
}

// unreadable forgives a file for having vanished since it was listed.
func unreadable(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: make it readable, or list it in .gitignore", err)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// compare returns the changes since tree, and adds their contents to b.
func (s *scan) compare(w *Workspace, tree Hash, cache *statCache, b *pack.Builder) ([]Change, error) {
	before := map[string]Entry{}
	err := w.EachFile(tree, "", func(f File) error {
		before[f.Path] = f.Entry
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = parallel.For(s.ctx, len(s.files), func(i int) (err error) {
		f := &s.files[i]
		if f.Hash = before[f.path].Hash; !cache.vouches(f) {
			f.Hash, err = storeHostFile(b, filepath.Join(s.root, f.path), f)
		}
		return unreadable(err)
	})
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, f := range s.files {
		if f.Hash.IsZero() {
			continue
		}
		if f.Entry != before[f.path] {
			changes = append(changes, Change{Path: f.path, New: f.Entry})
		}
		delete(before, f.path)
	}
	for path := range before {
		changes = append(changes, Change{Path: path})
	}
	return changes, nil
}

// storeHostFile hashes a file, and adds it to b unless that gives f.Hash.
func storeHostFile(b *pack.Builder, host string, f *hostFile) (Hash, error) {
	if f.Mode == filemode.Symlink {
		target, err := os.Readlink(host)
		if err != nil {
			return Hash{}, err
		}
		return storeBytes(b, []byte(target), f.Hash)
	}
	// It may have become a symlink or a pipe since it was listed.
	file, err := os.OpenFile(host, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return Hash{}, err
	}
	defer file.Close()
	size := f.size
	if size <= maxSmallBlob {
		data := make([]byte, size)
		n, err := file.ReadAt(data, 0)
		if err != nil && !errors.Is(err, io.EOF) {
			return Hash{}, err
		}
		return storeBytes(b, data[:n], f.Hash)
	}
	first, second := plumbing.NewHasher(plumbing.BlobObject, size), plumbing.NewHasher(plumbing.BlobObject, size)
	if _, err := io.Copy(first, io.NewSectionReader(file, 0, size)); err != nil || first.Sum() == f.Hash {
		return first.Sum(), err
	}
	content := io.TeeReader(io.NewSectionReader(file, 0, size), second)
	if err := b.Add(first.Sum(), pack.Header{Type: plumbing.BlobObject, Size: size}, content); err != nil {
		return Hash{}, fmt.Errorf("%s: %w", host, err)
	}
	// If b had the blob from another file, it read nothing.
	if _, err := io.Copy(io.Discard, content); err != nil || first.Sum() != second.Sum() {
		return Hash{}, errors.Join(err, fmt.Errorf("%s changed while it was read: start again", host))
	}
	return first.Sum(), nil
}

func storeBytes(b *pack.Builder, data []byte, known Hash) (Hash, error) {
	h := plumbing.ComputeHash(plumbing.BlobObject, data)
	if h == known {
		return h, nil
	}
	return h, b.AddBytes(h, plumbing.BlobObject, data)
}
