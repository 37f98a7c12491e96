package workspace

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

const (
	maxMessage = 1 << 20
	maxAuthor  = 1 << 10

	// The committer of all that we write, by which we know our commits again.
	committerName  = "wsfsd"
	committerEmail = "wsfsd@localhost"
)

// commit is what a walk through history needs of a commit.
type commit struct {
	hash, tree Hash
	parents    []Hash
	time       int64
	ours       bool
}

// decode reads an object into one of go-git's types.
func (w *Workspace) decode(h Hash, into object.Object) error {
	data, err := w.readWhole(h, into.Type())
	if err != nil {
		return err
	}
	if err := (pack.Object{Header: pack.Header{Type: into.Type()}, Data: data}).Decode(into); err != nil {
		return fmt.Errorf("%s %s: %w", into.Type(), h, err)
	}
	return nil
}

func (w *Workspace) commit(h Hash) (*commit, error) {
	if c, ok := w.cache.commits.Get(h); ok {
		return c, nil
	}
	var full object.Commit
	if err := w.decode(h, &full); err != nil {
		return nil, err
	}
	c := &commit{h, full.TreeHash, full.ParentHashes, full.Committer.When.Unix(), full.Committer.Email == committerEmail}
	return w.cache.commits.Put(h, c, int64(96+len(h)*len(c.parents))), nil
}

// revision returns a commit with the tree that is served from it.
func (w *Workspace) revision(h Hash) (Revision, error) {
	r, err := w.wholeRevision(h)
	if err == nil {
		r.Tree, err = w.served(r.Tree)
	}
	return r, err
}

// wholeRevision ignores the root. It takes the zero hash for an unborn branch.
func (w *Workspace) wholeRevision(h Hash) (Revision, error) {
	if h.IsZero() {
		return Revision{Tree: EmptyTree}, nil
	}
	c, err := w.commit(h)
	if err != nil {
		return Revision{}, err
	}
	return Revision{Commit: h, Tree: c.tree}, nil
}

// addCommit adds a new commit to b. Zero parents are left out.
func (w *Workspace) addCommit(b *pack.Builder, tree Hash, author identity, message string, parents ...Hash) (Hash, error) {
	now := w.opts.now()
	c := object.Commit{
		TreeHash:  tree,
		Author:    author.at(now),
		Committer: server().at(now),
		Message:   message,
	}
	for _, parent := range parents {
		if !parent.IsZero() {
			c.ParentHashes = append(c.ParentHashes, parent)
		}
	}
	var raw plumbing.MemoryObject
	if err := c.Encode(&raw); err != nil {
		return Hash{}, err
	}
	content, err := raw.Reader()
	if err != nil {
		return Hash{}, err
	}
	return raw.Hash(), b.Add(raw.Hash(), pack.Header{Type: plumbing.CommitObject, Size: raw.Size()}, content)
}

type identity struct{ name, email string }

func server() identity { return identity{committerName, committerEmail} }

func (id identity) at(t time.Time) object.Signature {
	return object.Signature{Name: id.name, Email: id.email, When: t}
}

func parseAuthor(s string) (identity, error) {
	name, rest, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(s, "\ufeff")), "<")
	email, closed := strings.CutSuffix(rest, ">")
	id := identity{strings.TrimSpace(name), strings.TrimSpace(email)}
	forbidden := func(r rune) bool { return r == '<' || r == '>' || unicode.IsControl(r) }
	if !closed || id.name == "" || len(s) > maxAuthor || strings.ContainsFunc(id.name+id.email, forbidden) {
		return identity{}, fmt.Errorf("%w: the author %.100q is not of the form \"Name <email>\"", ErrBadProposal, s)
	}
	return id, nil
}

// defaultAuthor fills in what git's configuration leaves out.
func defaultAuthor(name, email string) identity {
	id, err := parseAuthor(cmp.Or(name, committerName) + " <" + cmp.Or(email, committerEmail) + ">")
	if err != nil {
		return server()
	}
	return id
}

// cleanMessage trims as git commit -m does.
func cleanMessage(message string) (string, error) {
	if len(message) > maxMessage {
		return "", fmt.Errorf("%w: the message is longer than %d bytes", ErrBadProposal, maxMessage)
	}
	if strings.Contains(message, "\x00") {
		return "", fmt.Errorf("%w: the message holds a NUL byte (is it UTF-16?)", ErrBadProposal)
	}
	var b strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(message, "\ufeff")) {
		b.WriteString(strings.TrimRight(line, " \t\r\n") + "\n")
	}
	if message = strings.Trim(b.String(), "\n"); message == "" {
		return "", fmt.Errorf("%w: the message is empty", ErrBadProposal)
	}
	return message + "\n", nil
}
