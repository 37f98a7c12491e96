package e2e

import "testing"

func TestTheDefaultMountLineNeedsNoHelper(t *testing.T) {
	eachMountOf(t, []mountKind{nfs3Mount}, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"file": "base"})
		m := g.mount(s, kind, "work")
		m.unmount()
		m.prints(`(mount() { command mount --internal-only "$@"; }; `+m.line+"); cat "+m.dir+"/file", "base")
	})
}
