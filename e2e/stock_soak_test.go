//go:build soak

package e2e

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

// stockServers holds how to mount each library's own server, and the faults
// that keep wsfsd from using it: a POSIX check, and the error that fails it.
var stockServers = map[rig.Protocol]struct {
	mount  string
	faults map[string]string
}{
	rig.P9: {
		"mount -t 9p -o trans=tcp,port=%[1]s,version=9p2000.L,msize=1048576,cache=mmap,noxattr $HOST %[2]s",
		map[string]string{
			"unlinkedFileStaysUsable": "invalid argument",
			"freeRangeIsReportedFree": "input/output error",
		},
	},
	rig.NFS3: {
		"mount -t nfs -o vers=3,proto=tcp,port=%[1]s,mountport=%[1]s,mountproto=tcp,nolock $HOST:/ %[2]s",
		map[string]string{
			"unlinkedFileStaysUsable":    "stale",
			"hardLinksShareANode":        "input/output error",
			"directoriesCountTheirLinks": "got input/output error, want directory not empty",
		},
	},
}

func TestStockServersFailPOSIXChecks(t *testing.T) {
	t.Parallel()
	program, err := rig.Build(tempDir(t), "e2e/stock")
	check(t, err)
	for protocol, stock := range stockServers {
		t.Run(string(protocol), func(t *testing.T) {
			addr, err := rig.FreeAddr()
			check(t, err)
			_, port, err := net.SplitHostPort(addr)
			check(t, err)
			process, err := rig.Start(exec.Command(program, string(protocol), tempDir(t), port), filepath.Join(tempDir(t), "log"))
			check(t, err)
			t.Cleanup(process.Kill)
			check(t, process.Await(func() error {
				conn, err := net.Dial("tcp", addr)
				if err != nil {
					return err
				}
				return conn.Close()
			}))

			g, kind, dir := borrowGuest(t), mountKind{protocol: protocol}, mountPoint()
			defer g.powerOff() // what the failed checks leave may not unmount
			m := g.mountWith(kind, dir, fmt.Sprintf(stock.mount, port, dir))
			m.prints("mkdir d; echo works >d/f; cat d/f", "works")
			for name, fault := range stock.faults {
				out := m.run(posixChecks(t, kind) + " -test.run /^" + name + "$ || true")
				contains(t, out, "--- FAIL: TestPOSIX/"+name)
				contains(t, out, fault)
				t.Log(out)
			}
		})
	}
}
