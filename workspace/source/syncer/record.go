package syncer

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace"
)

// The trailers of a sync commit. Each source has one of the first, and then one of the second for each kept file.
const (
	syncedFormat = "Wsfsd-Synced: v1 %s %q\n" // digest, at
	keptFormat   = "Wsfsd-Kept: %o %s %q\n"   // mode, blob, path
)

// record says what a source held at a commit: that commit's files at its path, but for kept.
type record struct {
	at     string
	digest string // of the source's files, so that a message that was copied to another tree does not count
	kept   files  // as the source had them. An absent entry is a file that it lacked.
}

func digestOf(set files) string {
	sum := sha256.New()
	var line []byte
	for _, f := range set {
		line = append(strconv.AppendUint(line[:0], uint64(f.Mode), 8), ' ')
		line = append(append(append(line, f.Path...), 0), f.Hash[:]...)
		sum.Write(line)
	}
	return fmt.Sprintf("%.20x", sum.Sum(nil))
}

func (r record) String() string {
	text := fmt.Appendf(nil, syncedFormat, r.digest, r.at)
	for _, f := range r.kept {
		text = fmt.Appendf(text, keptFormat, uint32(f.Mode), f.Hash, f.Path)
	}
	return string(text)
}

// parseRecords returns the records of one path in a message. A squashed commit may have several.
func parseRecords(message, at string) (records []record) {
	inside := false
	for line := range strings.Lines(message) {
		if !strings.HasPrefix(line, "Wsfsd-") {
			continue
		}
		var e workspace.Entry
		var hash, path string
		if _, err := fmt.Sscanf(line, syncedFormat, &hash, &path); err == nil {
			if inside = path == at; inside {
				records = append(records, record{at: at, digest: hash})
			}
		} else if _, err := fmt.Sscanf(line, keptFormat, &e.Mode, &hash, &path); err == nil && inside {
			e.Hash = plumbing.NewHash(hash)
			r := &records[len(records)-1]
			r.kept = append(r.kept, workspace.File{Path: path, Entry: e})
		}
	}
	return records
}

// files returns what the source held, if the record is true of the tree.
func (r record) files(ws *workspace.Workspace, tree workspace.Hash) (held files, valid bool, err error) {
	if held, err = ws.Files(tree, r.at); err != nil {
		return nil, false, err
	}
	if len(r.kept) > 0 {
		// The sort is stable, so the kept one of two is the first.
		held = slices.Concat(r.kept, held)
		slices.SortStableFunc(held, func(a, b workspace.File) int { return strings.Compare(a.Path, b.Path) })
		held = slices.CompactFunc(held, func(a, b workspace.File) bool { return a.Path == b.Path })
		held = slices.DeleteFunc(held, func(f workspace.File) bool { return f.Entry == workspace.Entry{} })
	}
	return held, digestOf(held) == r.digest, nil
}

// lastWritten returns what the source at a path held when it was last synced, or nothing.
func (s *Syncer) lastWritten(ctx context.Context, head workspace.Revision, at string) (written files, err error) {
	err = s.ws.Search(ctx, head.Commit, func(commit workspace.Revision, message string) (bool, error) {
		for _, r := range parseRecords(message, at) {
			held, valid, err := r.files(s.ws, commit.Tree)
			if valid || err != nil {
				written = held
				return true, err
			}
		}
		return false, nil
	})
	return written, err
}
