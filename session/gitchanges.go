package session

import (
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/wsfsd/wsfsd/internal/gitdir"
	"github.com/wsfsd/wsfsd/vfs"
)

// git must hear of every path that was touched since its token, and not only of
// the net change that the feed gives: it may have indexed a file that came and
// went. So a token is the time of a freeze. Stamps lead to the nodes that have
// changed since, and state.moves has the names. Nothing is kept for a token, so
// it holds for good, in forks too.

const (
	// maxMoves is about the most names that one directory remembers.
	maxMoves = 1024
	// anyName stands for the names that a directory has forgotten.
	anyName = ""
	// maxAnswer is the length past which git is told to look at everything.
	maxAnswer = 16 << 20
)

// noteMove remembers that a name has lost its node, or has been given a directory with entries.
func (tx *txn) noteMove(dir vfs.Ino, name string, isDir bool) {
	if !tx.s.meta.Settings.Git {
		return
	}
	const oneIn = 64 // so counting costs each removal little
	if crc32.ChecksumIEEE([]byte(name))%oneIn == 0 {
		tx.forgetMoves(dir)
	}
	tx.edits.move(nameKey{dir, name, isDir}, tx.now)
}

// forgetMoves keeps only the newer half of a directory's names, if it has too many.
func (tx *txn) forgetMoves(dir vfs.Ino) {
	var times []vfs.Time
	tx.eachMove(dir, func(_ nameKey, at vfs.Time) { times = append(times, at) })
	if len(times) <= maxMoves {
		return
	}
	slices.Sort(times)
	until := times[len(times)/2]
	tx.eachMove(dir, func(k nameKey, at vfs.Time) {
		if at <= until {
			tx.edits.move(k, 0)
		}
	})
	tx.edits.move(nameKey{ino: dir, name: anyName}, until)
}

func (st *state) eachMove(dir vfs.Ino, visit func(nameKey, vfs.Time)) {
	for c := st.moves.Seek(nameKey{ino: dir}); c.Valid() && c.Key().ino == dir; c.Next() {
		visit(c.Key(), *c.Value())
	}
}

// setMove takes a zero time for a name to forget.
func (st *state) setMove(k nameKey, at vfs.Time) {
	if at == 0 {
		st.moves.Delete(st.owner, k)
	} else {
		st.moves.Set(st.owner, k, at)
	}
}

// gitToken is a moment in the life of the sessions that share an origin time.
type gitToken struct {
	origin, since vfs.Time
	// relist follows an answer of "everything". git then trusts its untracked
	// cache again, even if the command that got the answer listed no directory.
	relist bool
}

const (
	gitTokenVersion = "1"
	relistSuffix    = ".relist"
)

func (t gitToken) String() string {
	text := gitTokenVersion + "." + strconv.FormatInt(int64(t.origin), 36) + "." + strconv.FormatInt(int64(t.since), 36)
	if t.relist {
		text += relistSuffix
	}
	return text
}

// parseGitToken returns the zero token for one that is malformed.
func parseGitToken(text string) (t gitToken) {
	fields := strings.Split(text, ".")
	if len(fields) < 3 {
		return t
	}
	origin, _ := strconv.ParseInt(fields[1], 36, 64)
	since, _ := strconv.ParseInt(fields[2], 36, 64)
	if t = (gitToken{vfs.Time(origin), vfs.Time(since), len(fields) > 3}); t.String() != text {
		return gitToken{}
	}
	return t
}

// answerGit returns the hook's script for a token.
func (s *Session) answerGit(text string) ([]byte, error) {
	var f *frozen
	var next gitToken
	err := s.locked(func() error {
		f = s.freezeLocked()
		next = gitToken{origin: s.origin.time, since: s.frozenAt}
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer f.release()
	w := &gitWalk{scanner: scanner{tree: f.tree, memo: s.m.memo}, since: next.origin}
	asked := parseGitToken(text)
	if w.everything = asked.origin != next.origin || asked.since < next.origin || asked.since > next.since; !w.everything {
		w.since = asked.since
	}
	if err := w.dir(vfs.Root, scope{}, asked.relist); err != nil {
		return nil, err
	}
	if w.answer.Len() > maxAnswer {
		w.answer, w.everything = gitdir.Answer{}, true
	}
	if next.relist = w.everything; w.everything {
		w.answer.Everything()
	}
	return w.answer.Script(next.String()), nil
}

// gitWalk finds what has been touched since a time.
type gitWalk struct {
	scanner
	since      vfs.Time
	answer     gitdir.Answer
	everything bool

	index     *gitdir.Index
	indexRead bool
}

// dir reports on a directory. With relist, git forgets what it has listed there and below.
func (w *gitWalk) dir(ino vfs.Ino, in scope, relist bool) error {
	var dir folder
	if err := w.open(&dir, ino); err != nil {
		return err
	}
	if err := w.readIgnoreFile(&dir, &in); err != nil {
		return err
	}
	path := strings.TrimSuffix(in.prefix, "/")
	if dir.Ctime > w.since {
		w.answer.Reopen(path)
	}
	moved, forgotten := w.reportMoves(ino, path, in.prefix)
	// What was ignored for a while went unreported.
	rulesChanged := moved[ignoreFile] || w.changedAt(w.find(&dir, ignoreFile)) > w.since
	if relist = relist || forgotten || rulesChanged; relist || dir.Ctime > w.since {
		w.answer.Relist(path)
	}

	var err error
	w.byCookie(&dir, 0, func(e dirent) bool {
		switch {
		case e.name == gitdir.Name:
		case !e.typ.IsDir():
			if w.changedAt(e) > w.since {
				w.file(in.prefix+e.name, e.typ, &in)
			}
		case relist || moved[e.name] || w.changedAt(e) > w.since:
			below := scope{prefix: in.prefix + e.name + "/", ignore: in.ignore}
			if below.ignored = w.ignores(in.prefix+e.name, true, &in); below.ignored && !w.tracks(in.prefix+e.name, true) {
				w.answer.ChangedBelow(in.prefix + e.name)
			} else {
				err = w.dir(e.ino, below, relist || moved[e.name])
			}
		}
		return err == nil && w.answer.Len() <= maxAnswer
	})
	return err
}

// reportMoves returns the names that it has reported, and whether there may have been others.
func (w *gitWalk) reportMoves(dir vfs.Ino, path, prefix string) (moved map[string]bool, forgotten bool) {
	moved = map[string]bool{}
	w.eachMove(dir, func(k nameKey, at vfs.Time) {
		switch {
		case at <= w.since:
			return
		case k.name == anyName && dir == vfs.Root:
			w.everything = true
		case k.name == anyName:
			w.answer.ChangedBelow(path)
			forgotten = true
		case k.isDir:
			w.answer.ChangedBelow(prefix + k.name)
			fallthrough
		default:
			w.answer.Changed(prefix + k.name)
		}
		moved[k.name] = true
	})
	return moved, forgotten
}

// changedAt is after a token if anything at or below the entry has changed since.
func (w *gitWalk) changedAt(e dirent) vfs.Time {
	switch n := w.nodes.Get(inoKey(e.ino)); {
	case n == nil:
		return 0
	case n.Mode.IsDir():
		return n.stamp
	default:
		return n.Ctime
	}
}

func (w *gitWalk) file(path string, typ vfs.Mode, in *scope) {
	w.answer.Changed(path)
	if typ.IsRegular() && (!w.ignores(path, false, in) || w.tracks(path, false)) {
		w.answer.Reopen(path)
	}
}

func (w *gitWalk) ignores(path string, isDir bool, in *scope) bool {
	return in.ignored || in.ignore.Ignored(path, isDir)
}

// tracks reports whether git may care about a path that is ignored.
func (w *gitWalk) tracks(path string, isDir bool) bool {
	if !w.indexRead {
		w.index, w.indexRead = (&gitReader{tree: w.tree}).index(), true
	}
	return w.index == nil || w.index.Tracks(path, isDir)
}
