package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/disk"
)

// The session package tests crashes, compaction and a full disk through real work.

type recorder struct {
	snapshot string
	records  []string
}

func (r *recorder) Restore(snapshot []byte) error {
	r.snapshot = string(snapshot)
	return nil
}

func (r *recorder) Replay(meta []byte, _ Record) error {
	r.records = append(r.records, string(meta))
	return nil
}

func open(dir string) (*Journal, *recorder, error) {
	r := &recorder{}
	j, err := Open(Options{Disk: disk.Host{}, Dir: dir, Log: slog.New(slog.DiscardHandler), SegmentSize: 1 << 10}, r)
	return j, r, err
}

// written returns a directory with a snapshot and then the records "0", "1" and so on, of which the first are synced.
func written(t testing.TB, synced, unsynced int) (dir string, records []string) {
	dir = t.TempDir()
	j, _, err := open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer j.release() // as kill -9 would
	kept, err := j.Append([]byte("old"), []byte("kept"), Normal)
	_, err2 := j.Compact(j.Cut(), func(w io.Writer) []Range {
		fmt.Fprint(w, "state")
		return []Range{{kept.Data, 4}}
	})
	err = errors.Join(err, err2)
	for i := range synced + unsynced {
		records = append(records, fmt.Sprint(i))
		at, appendErr := j.Append([]byte(records[i]), bytes.Repeat([]byte("d"), 100), Normal)
		if err = errors.Join(err, appendErr); i == synced-1 {
			err = errors.Join(err, j.Sync(at.End))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir, records
}

func logFiles(dir string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, "*"+logSuffix))
	return paths
}

func TestATornTailIsCutAtAnyLength(t *testing.T) {
	for length := int64(0); length < 3*141; length += 20 {
		dir, records := written(t, 0, 3)
		if err := os.Truncate(logFiles(dir)[0], length); err != nil {
			t.Fatal(err)
		}
		want := records[:length/141]
		for range 2 {
			j, got, err := open(dir)
			if err != nil || got.snapshot != "state" || !slices.Equal(got.records, want) {
				t.Fatalf("at length %d: %+v, %v", length, got, err)
			}
			_, err = j.Append([]byte("next"), nil, Normal)
			if want = append(slices.Clip(want), "next"); errors.Join(err, j.Close()) != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestAMissingSegmentIsDamage(t *testing.T) {
	dir, _ := written(t, 30, 1)
	lost := logFiles(dir)[1]
	if err := os.Remove(lost); err != nil {
		t.Fatal(err)
	}
	var damage *DamageError
	if _, _, err := open(dir); !errors.As(err, &damage) || damage.File != lost {
		t.Errorf("got %v", err)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir, _ := written(t, 0, 0)
	newer := append([]byte(magic), bytes.Repeat([]byte{formatVersion + 1}, 20)...)
	if err := os.WriteFile(filepath.Join(dir, snapshotName), newer, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, _, err := open(dir); err == nil || !strings.Contains(err.Error(), "newer wsfsd") {
		t.Errorf("got %v", err)
	}
}

// FuzzDamage overwrites part of a file. A start must then refuse, or replay
// every synced record and no record that was not written.
func FuzzDamage(f *testing.F) {
	f.Add(uint8(0), uint16(3), []byte{0xff})
	f.Add(uint8(1), uint16(150), make([]byte, 200))
	f.Add(uint8(3), uint16(22), []byte("x"))
	f.Fuzz(func(t *testing.T, file uint8, at uint16, junk []byte) {
		const synced = 10
		dir, records := written(t, synced, 12) // the last file has only unsynced records
		paths := append(logFiles(dir), filepath.Join(dir, snapshotName))
		path := paths[int(file)%len(paths)]
		content, err := os.ReadFile(path)
		copy(content[int(at)%len(content):], junk)
		if err := errors.Join(err, os.WriteFile(path, content, 0o600)); err != nil {
			t.Fatal(err)
		}
		j, got, err := open(dir)
		if err != nil {
			return
		}
		defer j.release()
		if n := len(got.records); got.snapshot != "state" || n < synced || !slices.Equal(got.records, records[:n]) {
			t.Errorf("replayed %+v", got)
		}
	})
}

func FuzzSnapshotIndex(f *testing.F) {
	dir, _ := written(f, 0, 0)
	content, err := os.ReadFile(filepath.Join(dir, snapshotName))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(content[:len(content)-4])
	f.Fuzz(func(t *testing.T, body []byte) {
		sum := checksum(0, body)
		content := append(slices.Clip(body), byte(sum), byte(sum>>8), byte(sum>>16), byte(sum>>24))
		snap, _ := parseSnapshot("snapshot", content, func(id segmentID) *segment { return &segment{id: id} })
		for _, c := range snap.chunks {
			if c.seg == nil || c.len > MaxData {
				t.Errorf("accepted %+v", c)
			}
		}
	})
}
