//go:build soak

package e2e

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

// inPrivateNetwork runs the test again in a network namespace, which the peers need, and reports whether this is that run.
func inPrivateNetwork(t *testing.T) bool {
	const marker = "WSFSD_TEST_PRIVATE_NETWORK"
	if os.Getenv(marker) != "" {
		check(t, exec.Command(testenv.Need(t, "ip", "iproute2"), "link", "set", "lo", "up").Run())
		return true
	}
	if os.Geteuid() != 0 {
		testenv.Missing(t, "the peer servers need root")
	}
	cmd := exec.Command("setpriv", "--pdeathsig", "KILL", "unshare", "--net", os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), marker+"=1")
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	check(t, err)
	return false
}

// countRequests relays a new port to addr, and counts the messages that clients send.
func countRequests(t *testing.T, protocol rig.Protocol, addr string, count *atomic.Int64) (port int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	var relays sync.WaitGroup
	t.Cleanup(func() { listener.Close(); relays.Wait() })
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", addr)
		if err != nil {
			return
		}
		defer server.Close()
		relays.Go(func() { _, _ = io.Copy(client, server); client.Close() })
		for message := make([]byte, 4<<20); err == nil; {
			if _, err = io.ReadFull(client, message[:4]); err != nil {
				return
			}
			size := binary.LittleEndian.Uint32(message)
			if protocol != rig.P9 {
				size = 4 + binary.BigEndian.Uint32(message)&^(1<<31)
			}
			if _, err = io.ReadFull(client, message[4:size]); err == nil {
				count.Add(1)
				_, err = server.Write(message[:size])
			}
		}
	}
	relays.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			relays.Go(func() { relay(client) })
		}
	})
	return listener.Addr().(*net.TCPAddr).Port
}

// Both servers get the same caching options, and are counted by the same relay.
func TestGitStatusMakesAHundredthOfThePeersRequests(t *testing.T) {
	peers := map[rig.Protocol]struct{ name, program, pkg string }{
		rig.P9:   {"diod", "diod", "diod"},
		rig.NFS3: {"ganesha", "ganesha.nfsd", "nfs-ganesha"},
		rig.NFS4: {"ganesha", "ganesha.nfsd", "nfs-ganesha"},
	}
	for _, kind := range []mountKind{ninePMount, nfs3Mount, nfs41Mount} {
		t.Run(string(kind.protocol), func(t *testing.T) {
			peer := peers[kind.protocol]
			testenv.Need(t, peer.program, peer.pkg)
			if !inPrivateNetwork(t) {
				return
			}
			tree := files{".gitignore": "/build/\n"}
			for i := range 10_000 {
				tree[fmt.Sprintf("d%d/d%d/f%d", i/500, i/20%25, i%20)] = fmt.Sprintln(i)
			}
			s, repo := serveSession(t, tree, "--git", "--owner", "0:0")
			plain, g := checkout(t, repo), borrowGuest(t)
			// Without this git would compare the owner and inode number that it saw on the host, and read every file.
			testenv.Git(t, plain, "config", "core.checkStat", "minimal")
			testenv.Git(t, plain, "config", "core.trustctime", "false")
			check(t, exec.Command("find", plain, "-exec", "touch", "-d", "1 hour ago", "{}", "+").Run())
			testenv.Git(t, plain, "status")

			root, err := rig.Root()
			check(t, err)
			const peerAddr, peerPort, peerMountPort = "127.0.0.1:7000", "7000", "7001"
			process, err := rig.Start(exec.Command(filepath.Join(root, "scripts", "peer"), peer.name, plain, peerPort), filepath.Join(tempDir(t), "log"))
			check(t, err)
			t.Cleanup(process.Kill)
			check(t, process.Await(func() error {
				conn, err := net.Dial("tcp", peerAddr)
				if err == nil {
					conn.Close()
				}
				return err
			}))

			var count atomic.Int64
			mountOf := func(addr string, edit *strings.Replacer) *mount {
				const dir = "/mnt/ws"
				line := edit.Replace(s.run("mount-cmd", "work", dir, "--proto", string(kind.protocol), "--host", g.Host))
				port := fmt.Sprint(",port=", countRequests(t, kind.protocol, addr, &count))
				return g.mountWith(kind, dir, regexp.MustCompile(`,port=\d+`).ReplaceAllString(line, port))
			}
			requests := func(m *mount, edited string, lines ...string) int64 {
				m.run("echo edit >>" + edited + "; sleep 3.5") // past the attribute cache time
				before := count.Load()
				m.status(lines...)
				return count.Load() - before
			}

			addr := map[rig.Protocol]string{rig.P9: s.Listen.P9, rig.NFS3: s.Listen.NFS, rig.NFS4: s.Listen.NFS}[kind.protocol]
			_, port, _ := net.SplitHostPort(addr)
			ours := mountOf(addr, strings.NewReplacer())
			first := requests(ours, "d0/d0/f0", " M d0/d0/f0")
			ours.run("git checkout --quiet d0/d0/f0; git status")
			later := requests(ours, "d7/d7/f7", " M d7/d7/f7")
			ours.unmount()

			theirs := mountOf(peerAddr, strings.NewReplacer(
				s.access("work").Export, plain, "mountport="+port, "mountport="+peerMountPort,
				"access=client", "uname=root,access=user", // diod needs a user that it knows
			))
			if kind.cachesAttrs {
				theirs.status()
			}
			walked := requests(theirs, "d7/d7/f7", " M d7/d7/f7")
			theirs.unmount()
			t.Logf("git status after one edit: %d requests (%d the first time), and %d on %s", later, first, walked, peer.name)
			if later*100 > walked {
				t.Errorf("%d requests are more than a hundredth of %d", later, walked)
			}
			g.powerOff()
		})
	}
}
