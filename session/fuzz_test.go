package session

import (
	"bytes"
	"testing"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
)

func saved(m *Manager) []byte {
	var out bytes.Buffer
	snap := &snapshot{}
	for _, s := range m.List() {
		snap.add(s)
	}
	snap.save(&out)
	return out.Bytes()
}

// expectStorable checks that whatever was loaded can be stored and loaded again.
func expectStorable(t *testing.T, m *Manager) {
	again := newManager(Options{})
	if err := (recovery{again}).Restore(saved(m)); err != nil || len(again.byName) != len(m.byName) {
		t.Errorf("%d sessions came back as %d: %v", len(m.byName), len(again.byName), err)
	}
}

func FuzzRestore(f *testing.F) {
	u := serve(f, nil).begin("work")
	u.write(files{"a/b": "content", "link": "-> a"})
	f.Add(saved(u.Manager))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if m := newManager(Options{}); (recovery{m}).Restore(stored) == nil {
			expectStorable(t, m)
		}
	})
}

func FuzzReplay(f *testing.F) {
	m := newManager(Options{})
	e := edits{}
	e.Buf = appendHead(nil, 1, 1, kindEdits)
	e.node(&node{Attr: vfs.Attr{Ino: 20, Mode: vfs.TypeRegular, Nlink: 1}})
	e.entry(slot{vfs.Root, 3}, entry{"name", 20, vfs.TypeRegular})
	e.data(20, 0, 100)
	e.extent(20, 10, extent{len: 5, blob: emptyBlob()})
	e.xattr(20, vfs.Xattr{Name: "user.a", Value: "b"})
	e.truncate(20, 50)
	e.drop(20)
	f.Add(e.Buf)
	f.Add(m.record(1, kindCheckpoint, encode(checkpointMeta{ID: 1})))
	f.Add(m.record(1, kindCreate, encode([]newSession{{2, meta{Name: "fork"}}})))
	f.Fuzz(func(t *testing.T, record []byte) {
		m := newManager(Options{})
		m.addLocked([]newSession{{1, meta{Name: "work"}}}, nil, 0)
		if (recovery{m}).Replay(record, journal.Record{Data: 1, End: 2}) == nil {
			expectStorable(t, m)
		}
	})
}
