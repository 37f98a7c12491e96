//go:build soak && linux

package e2e

import (
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/proto9p/p9test"
	"github.com/wsfsd/wsfsd/protonfs/nfstest"
	"github.com/wsfsd/wsfsd/vfs"
)

func TestGibibyteBlobIsReadInBoundedMemory(t *testing.T) {
	const size, chunk, limit = 1 << 30, 1 << 20, 128 << 20
	source, repo, want := tempDir(t), filepath.Join(tempDir(t), "repo.git"), crc32.NewIEEE()
	big, err := os.Create(filepath.Join(source, "big"))
	check(t, err)
	for i := range uint64(size / chunk) { // mostly zeros, which git packs quickly
		block := append(noise(i, 4096), make([]byte, chunk-4096)...)
		_, err = io.MultiWriter(big, want).Write(block)
		check(t, err)
	}
	check(t, big.Close())
	check(t, rig.ImportRepo(repo, source))
	check(t, os.Remove(big.Name()))
	equal(t, "the blob's size", testenv.Git(t, repo, "cat-file", "-s", "main:big"), fmt.Sprint(size))

	for _, protocol := range []rig.Protocol{rig.P9, rig.NFS3} {
		t.Run(string(protocol), func(t *testing.T) {
			s := serve(t, repo)
			fsys, got := s.remoteFS(protocol, s.access("main")), crc32.NewIEEE()
			file, _, err := fsys.Lookup(&vfs.Caller{}, vfs.Root, "big")
			check(t, err)
			for off := uint64(0); off < file.Size; off += chunk {
				var data vfs.Data
				_, err := fsys.Read(&vfs.Caller{}, file.Ino, off, chunk, &data)
				check(t, err)
				for _, span := range data.Spans {
					got.Write(span.Bytes)
				}
			}
			equal(t, "the checksum", got.Sum32(), want.Sum32())
			peak := s.peakMemory()
			t.Logf("peak memory: %d MiB", peak>>20)
			if peak > limit {
				t.Errorf("want at most %d MiB", limit>>20)
			}
		})
	}
}

func (s *server) remoteFS(protocol rig.Protocol, key rig.Access) vfs.FS {
	if protocol == rig.NFS3 {
		fsys, err := nfstest.Mount(s.Listen.NFS, key.Export)
		check(s.t, err)
		s.t.Cleanup(func() { fsys.Close() })
		return fsys
	}
	conn, err := net.Dial("tcp", s.Listen.P9)
	check(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	fsys, err := p9test.Attach(conn, key.Export)
	check(s.t, err)
	return fsys
}

// peakMemory returns the most bytes that the server has had resident.
func (s *server) peakMemory() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	check(s.t, err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	check(s.t, err)
	return kib << 10
}
