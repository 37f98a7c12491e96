package e2e

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

func TestClientsReadEachOthersWrites(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol rig.Protocol) {
		s, _ := serveSession(t, files{"base": "from the commit"})
		key := s.access("work")
		writer := s.dial(protocol, key)
		check(t, writer.Mkdir("dir"))
		for _, other := range protocols {
			reader := s.dial(other, key)
			for i, size := range []int{3<<20 + 1, 100, 100, 0} {
				for _, name := range []string{"base", "dir/new ü&?.txt"} {
					data := noise(uint64(i), size)
					check(t, writer.WriteFile(name, data))
					equal(t, fmt.Sprintf("%s of %d bytes on %s", name, size, other), digest([]byte(content(t, reader, name))), digest(data))
				}
			}
		}
	})
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// A guest sees an outside write at its next open, and its own are out once it closes the file.
func TestMountSharesOneTreeWithEveryProtocol(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"base": "from the commit"})
		m := g.mount(s, kind, "work")
		for i, protocol := range protocols {
			client := s.dial(protocol, s.access("work"))
			for _, name := range []string{"base", "new-" + string(protocol)} {
				for j, size := range []int{1<<20 + 1, 100, 100} {
					data := noise(uint64(10*i+j), size)
					check(t, client.WriteFile(name, data))
					m.prints("sha256sum <"+name, digest(data)+"  -")
				}
				written := m.run("head -c 1100000 /dev/urandom | tee " + name + " | sha256sum")
				equal(t, name+" on "+string(protocol), digest([]byte(content(t, client, name)))+"  -", written)
			}
		}
		for _, otherKind := range kind.neighbours() {
			other := g.mount(s, otherKind, "work")
			for _, text := range []string{"first", "again"} {
				name := "mounted-" + otherKind.String()
				m.run("echo " + text + " >" + name)
				other.prints("cat "+name, text)
			}
		}
	})
}

func TestSessionsOfOneCommitStayApartInOneGuest(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"dir/edited": "old\n", "same": "same\n"})
		s.run("new", "sibling")
		s.run("fork", "work", "forked")
		m := g.mount(s, kind, "work")
		others := []*mount{g.mount(s, kind, "sibling"), g.mount(s, kind, "forked")}
		for _, other := range others {
			m.prints("diff -r . "+other.dir, "")
		}
		// With the size and the time kept, only the device tells the files apart.
		m.run("touch -r dir/edited $scratch/time; echo new >dir/edited; touch -r $scratch/time dir/edited")
		for _, other := range others {
			m.prints("diff -rq . "+other.dir+" || echo $?", "Files ./dir/edited and "+other.dir+"/dir/edited differ\n1")
			other.prints("cat dir/edited", "old")
		}
	})
}
