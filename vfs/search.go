package vfs

import (
	"context"
	"errors"
	"iter"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Query says what Search looks for, and where. A match never spans lines.
type Query struct {
	// Pattern is literal text. If it has several lines, any of them may match.
	Pattern    string
	Regexp     bool // Pattern has the syntax of package regexp
	IgnoreCase bool
	Word       bool // a match has no letter, digit or underscore beside it
	WholeLine  bool // a match is all of its line
	Invert     bool // select the lines that do not match
	Longest    bool // Matcher.FindAll prefers the longest match, as POSIX does

	// Paths are the files and directories to search. The default is the whole
	// tree. A symlink is followed only on one of these paths.
	Paths []string
	// Globs choose among what is below Paths. One with no slash is matched with
	// a name, and any other with the path from Root. One that starts with "!"
	// leaves out files and directories. The last that matches decides.
	Globs []string
	// Filter, if set, is asked about each file and directory below Paths, from
	// one goroutine and in order. What it refuses is not searched.
	Filter func(path string, isDir bool) bool
	// Binary also searches the files that hold a NUL.
	Binary bool
	// KeepCR and KeepBOM make a carriage return at a line's end, and a byte order
	// mark at a file's start, part of the line.
	KeepCR, KeepBOM bool

	Before, After int  // lines of context
	Limit         int  // the most lines to select in all, unless 0
	PerFile       int  // the most lines to select in one file, unless 0
	CountOnly     bool // leave Matches.Lines empty
	EveryFile     bool // also report the files in which no line is selected
}

// Matches is what was found in one file.
type Matches struct {
	Path   string // one of Query.Paths, and the names below it
	Count  int    // of selected lines
	Lines  []Line
	Binary bool
}

// Line is a selected line, or one near it.
type Line struct {
	Number  int   // from 1
	Offset  int64 // of its first byte
	Text    string
	Context bool
}

// batchLen is how many files a worker takes at a time.
const batchLen = 32

type searchFile struct {
	prefix, name string
	ino          Ino
	found        Matches
	report       bool
	err          error
}

type searchBatch struct {
	files []searchFile
	done  chan struct{}
}

// Search yields the files in which q selects a line: in the order of q.Paths,
// and below each in git's order. It uses every core.
//
// A path that cannot be read yields an *fs.PathError, and the search goes on if
// the loop does. ErrBadPattern, or the context's error, comes last.
func (t Tree) Search(ctx context.Context, q Query) iter.Seq2[Matches, error] {
	return func(yield func(Matches, error) bool) {
		m, err := q.Compile()
		globs, globErr := newGlobSet(q.Globs)
		if err = errors.Join(err, globErr); err != nil {
			yield(Matches{}, err)
			return
		}
		left := q.Limit
		for f := range t.searchFiles(ctx, m, globs) {
			if q.Limit > 0 {
				f.found.truncate(left, q.After)
				left -= f.found.Count
			}
			if !yield(f.found, pathError("search", f.found.Path, f.err)) || q.Limit > 0 && left == 0 {
				return
			}
		}
		if err := ctx.Err(); err != nil {
			yield(Matches{}, err)
		}
	}
}

// truncate keeps n selected lines, and the context after the last.
func (m *Matches) truncate(n, after int) {
	if m.Count <= n {
		return
	}
	m.Count = n
	for i, line := range m.Lines {
		if line.Context {
			continue
		}
		if n--; n == 0 {
			m.Lines = m.Lines[:min(len(m.Lines), i+1+after)]
			for j := i + 1; j < len(m.Lines); j++ {
				m.Lines[j].Context = true
			}
			return
		}
	}
}

// searchFiles yields, in order, the files that are to be reported. One goroutine
// lists files and the others search them, only a little ahead of the loop.
func (t Tree) searchFiles(ctx context.Context, m *Matcher, globs globSet) iter.Seq[*searchFile] {
	return func(yield func(*searchFile) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		workers := min(runtime.GOMAXPROCS(0), runtime.NumCPU())
		work, inOrder := make(chan searchBatch, 8*workers), make(chan searchBatch, 8*workers)
		running.Go(func() {
			defer close(inOrder)
			defer close(work)
			t.listBatches(ctx, &m.query, globs, func(b searchBatch) {
				select {
				case inOrder <- b:
					work <- b
				case <-ctx.Done():
				}
			})
		})
		for range workers {
			running.Go(func() {
				s := fileScanner{tree: t, lineScanner: lineScanner{Matcher: m, stop: ctx.Done()}}
				for b := range work {
					for i := 0; i < len(b.files) && ctx.Err() == nil; i++ {
						s.search(&b.files[i])
					}
					close(b.done)
				}
			})
		}
		for b := range inOrder {
			<-b.done
			for i := range b.files {
				if ctx.Err() != nil || b.files[i].report && !yield(&b.files[i]) {
					return
				}
			}
		}
	}
}

func (t Tree) listBatches(ctx context.Context, q *Query, globs globSet, send func(searchBatch)) {
	files := make([]searchFile, 0, batchLen)
	flush := func() {
		send(searchBatch{slices.Clone(files), make(chan struct{})})
		files = files[:0]
	}
	defer flush()
	add := func(f searchFile) {
		if files = append(files, f); len(files) == batchLen {
			flush()
		}
	}
	tops := q.Paths
	if len(tops) == 0 {
		tops = []string{""}
	}
	for _, top := range tops {
		p, err := t.find(top, FollowAll)
		if err != nil || !p.node.Mode.IsDir() {
			add(searchFile{name: top, ino: p.node.Ino, err: err})
			continue
		}
		given, fromRoot := asPrefix(top), asPrefix(path.Clean("/" + top)[1:])
		d := descent{tree: t, stop: ctx.Done()}
		d.fail = func(prefix string, err error) { add(searchFile{name: strings.TrimSuffix(prefix, "/"), err: err}) }
		d.visit = func(prefix string, e *Entry) bool {
			isDir := e.Attr.Mode.IsDir()
			wanted := (isDir || e.Attr.Mode.IsRegular()) &&
				(len(globs) == 0 || globs.allows(fromRoot+prefix[len(given):], e.Name, isDir)) &&
				(q.Filter == nil || q.Filter(prefix+e.Name, isDir))
			if wanted && !isDir {
				add(searchFile{prefix: prefix, name: e.Name, ino: e.Attr.Ino})
			}
			return wanted
		}
		d.enter(p.node.Ino, given)
	}
}

// wasRemoved reports whether err is about a node that has gone since it was
// listed, and not about a key that was withdrawn.
func (t Tree) wasRemoved(err error) bool {
	if !errors.Is(err, syscall.ESTALE) {
		return false
	}
	_, err = t.FS.GetAttr(&t.Caller, Root)
	return err == nil
}
