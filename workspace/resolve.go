package workspace

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

const (
	minAbbreviation = 4
	maxTagDepth     = 32
)

// Resolve finds a commit by its hash, an abbreviation, a ref's name or HEAD,
// followed by any of ~N and ^N. Each means what it does to git.
func (w *Workspace) Resolve(ctx context.Context, rev string) (Revision, error) {
	bad := func(reason string) error { return fmt.Errorf("%w %q: %s", ErrBadRevision, rev, reason) }
	name, steps := rev, ""
	if i := strings.IndexAny(rev, "~^"); i >= 0 {
		name, steps = rev[:i], strings.NewReplacer("^{}", "", "^{commit}", "").Replace(rev[i:])
	}
	found, err := w.lookup(ctx, name)
	switch {
	case err != nil:
		return Revision{}, err
	case len(found) == 0:
		return Revision{}, bad("there is no such branch, tag or commit")
	case len(found) > 1:
		return Revision{}, bad("it is ambiguous: give more digits")
	}
	at, kind, err := w.peel(found[0])
	if err != nil {
		return Revision{}, err
	}
	if kind != plumbing.CommitObject {
		return Revision{}, bad("it is a " + kind.String() + ", not a commit")
	}
	h, err := w.history(ctx)
	if err != nil {
		return Revision{}, err
	}
	for steps != "" {
		op, rest := steps[0], strings.TrimLeft(steps[1:], "0123456789")
		n := 1
		if digits := steps[1 : len(steps)-len(rest)]; digits != "" {
			n, err = strconv.Atoi(digits)
		}
		if err != nil || op != '~' && op != '^' {
			return Revision{}, bad("only ~N and ^N may follow the name")
		}
		times, which := n, 1
		if op == '^' {
			times, which = min(n, 1), n
		}
		for range times {
			c, err := w.commit(at)
			if err != nil {
				return Revision{}, err
			}
			if which > len(h.parents(c)) {
				return Revision{}, bad("the history has no such parent")
			}
			at = c.parents[which-1]
		}
		steps = rest
	}
	return w.revision(at)
}

// lookup returns the objects that name may mean, by the rules of gitrevisions(7).
func (w *Workspace) lookup(ctx context.Context, name string) ([]Hash, error) {
	if name == "@" {
		name = "HEAD"
	}
	if plumbing.IsHash(name) { // This needs no network if the object is here.
		if _, err := w.store.Stat(plumbing.NewHash(name)); err == nil {
			return []Hash{plumbing.NewHash(name)}, nil
		}
	}
	if err := w.refresh(ctx); err != nil {
		return nil, err
	}
	if name == branchName(w.target) || name == "HEAD" && w.ownsStore() {
		// It may not exist yet, or be due to keep up.
		if head, err := w.Head(ctx); err != nil || !head.Commit.IsZero() {
			return []Hash{head.Commit}, err
		}
	}
	for _, rule := range plumbing.RefRevParseRules {
		ref := plumbing.ReferenceName(fmt.Sprintf(rule, name))
		if plumbing.IsHash(name) || ref.Validate() != nil || ref != plumbing.HEAD && !strings.HasPrefix(ref.String(), "refs/") {
			continue
		}
		if h, err := w.store.Ref(ctx, ref); err != nil || !h.IsZero() {
			return []Hash{h}, err
		}
	}
	name = strings.ToLower(name)
	if len(name) < minAbbreviation || len(name) > 2*len(Hash{}) || strings.Trim(name, "0123456789abcdef") != "" {
		return nil, nil
	}
	found, err := w.store.Match(name)
	if err != nil || len(found) > 0 || w.description.Kind != KindRemote {
		return found, err
	}
	// It may be on a branch that has not been fetched.
	names, err := w.store.RefNames()
	for i := 0; i < len(names) && err == nil && len(found) == 0; i++ {
		if _, err = w.store.Ref(ctx, names[i]); err == nil {
			found, err = w.store.Match(name)
		}
	}
	return found, err
}

// peel follows annotated tags.
func (w *Workspace) peel(h Hash) (Hash, plumbing.ObjectType, error) {
	for depth := 0; ; depth++ {
		header, err := w.header(h)
		if err != nil || header.Type != plumbing.TagObject || depth == maxTagDepth {
			return h, header.Type, err
		}
		var tag object.Tag
		if err := w.decode(h, &tag); err != nil {
			return h, header.Type, err
		}
		h = tag.Target
	}
}
