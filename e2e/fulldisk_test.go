package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

const smallDiskMiB = 192

// serveOnSmallDisk serves repo with its state on a tmpfs, and starts a session
// called "work" whose quota is larger than that. It returns the disk's path too.
func serveOnSmallDisk(t *testing.T, repo string) (*server, string) {
	t.Helper()
	testenv.Need(t, "nsenter", "util-linux")
	if _, err := rig.Output(exec.Command("unshare", "--map-root-user", "--mount", "true")); err != nil {
		testenv.Missing(t, "this needs util-linux and user namespaces: "+err.Error())
	}
	// A process of its own keeps the namespace, and so the disk, while the server restarts.
	dir := tempDir(t)
	state := filepath.Join(dir, "state")
	check(t, os.Mkdir(state, 0o700))
	script := fmt.Sprintf(`mount -t tmpfs -o size=%dM,mode=700 small "$0" && touch "$0.ready" && exec sleep 1d`, smallDiskMiB)
	holder, err := rig.Start(exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", script, state), filepath.Join(dir, "mount.log"))
	check(t, err)
	t.Cleanup(holder.Kill)
	check(t, holder.Await(func() error { return os.Remove(state + ".ready") }))

	pid := strconv.Itoa(holder.PID())
	enter := []string{"nsenter", "--target", pid, "--user", "--mount", "--preserve-credentials"}
	s := serveWith(t, rig.ServerConfig{Dir: dir, Args: []string{repo}, Prefix: enter})
	s.run("new", "work", "--quota", "100GiB")
	return s, filepath.Join("/proc", pid, "root", state)
}

// takeRemainingSpace fills the disk to its last block, as another program would.
func takeRemainingSpace(t *testing.T, disk string) {
	t.Helper()
	f, err := os.Create(filepath.Join(disk, "filler"))
	check(t, err)
	defer f.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = f.Write(block)
	}
	refused(t, "filling the disk", err, "ENOSPC")
}

func TestFullDiskLosesNothingAndCanBeEmptied(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol rig.Protocol) {
		const size = 1 << 20
		base := files{"small": "base", "large": string(noise(1000, 8<<20))}
		s, disk := serveOnSmallDisk(t, newRepo(t, base))
		s.run("new", "other", "--quota", "100GiB")
		check(t, s.dial(protocol, s.access("other")).WriteFile("kept", []byte("kept")))

		key := s.access("work")
		client := s.dial(protocol, key)
		var acknowledged int
		var err error
		for err == nil && acknowledged <= smallDiskMiB {
			if err = client.WriteFile(strconv.Itoa(acknowledged), noise(uint64(acknowledged), size)); err == nil {
				acknowledged++
			}
		}
		refused(t, "a write to a full disk", err, "ENOSPC", "QuotaExceeded")
		if acknowledged < smallDiskMiB/4 {
			t.Fatalf("only %d MiB fit on a disk of %d", acknowledged, smallDiskMiB)
		}
		takeRemainingSpace(t, disk)

		for _, crash := range []bool{false, true} {
			if crash {
				s.crash()
				client = s.dial(protocol, key)
			}
			for name, want := range base {
				equal(t, "base file "+name, digest([]byte(content(t, client, name))), digest([]byte(want)))
			}
			for i := range acknowledged {
				if !slices.Equal([]byte(content(t, client, strconv.Itoa(i))), noise(uint64(i), size)) {
					t.Fatalf("file %d has changed (after a crash: %v)", i, crash)
				}
			}
		}

		s.run("close", "work", "--discard")
		other := s.dial(protocol, s.access("other"))
		equal(t, "the other session's file", content(t, other, "kept"), "kept")
		for i := range acknowledged / 2 {
			check(t, other.WriteFile(strconv.Itoa(i), noise(uint64(i), size)))
		}
	})
}

func TestFullDiskInGuest(t *testing.T) {
	eachMount(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveOnSmallDisk(t, newRepo(t, files{"base": "base\n"}))
		m := g.mount(s, kind, "work")
		m.run("echo early >early")
		m.run(fmt.Sprintf("refused 'No space left' dd if=/dev/zero of=huge bs=1M count=%d conv=fsync", smallDiskMiB+1))
		m.remount()
		m.prints("cat base early", "base\nearly")
		m.run("rm huge; within 60 'dd if=/dev/zero of=again bs=1M count=16 conv=fsync'")
	})
}
