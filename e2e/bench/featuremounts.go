//go:build linux

package main

import (
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

// mounter times the file features on mounts, through the program in the folder mounted.
type mounter struct {
	program string
	guest   guest
}

// newMounter boots a guest only if a column needs one.
func newMounter(b *bench) *mounter {
	m := &mounter{program: must(rig.Build(b.dir, "e2e/bench/mounted"))}
	if slices.ContainsFunc([]string{"9P", "NFSv3", "NFSv4.1"}, b.wants) {
		m.guest = b.bootGuest()
	}
	return m
}

func (m *mounter) kernel(proto string) func(*trial) {
	return func(t *trial) {
		t.start()
		t.server.begin(work)
		pin(t.server.PID())
		m.guest.run(t.server.run("mount-cmd", work, "/mnt", "--proto", proto))
		perform := m.performer(t, func(script string) string { return m.guest.run("(cd /mnt; " + script + ")") })
		t.timeFiles(func(ops []fileOp) (time.Duration, []int) {
			if ops[0].Verb == "search" && ops[0].Path == "src" { // a guest takes ten seconds over it
				return 0, nil
			}
			return perform(ops)
		})
		m.guest.run("umount /mnt")
	}
}

func (m *mounter) fuse(t *trial) {
	t.start()
	t.server.begin(work)
	dir := t.inHome("mount")
	check(os.Mkdir(dir, 0o755))
	t.server.run("mount", work, dir)
	t.timeFiles(m.performer(t, func(script string) string {
		return must(rig.Output(exec.Command("sh", "-ec", "cd "+rig.Quote(dir)+"; "+script)))
	}))
}

func (m *mounter) performer(t *trial, run func(script string) string) performer {
	return func(ops []fileOp) (_ time.Duration, answers []int) {
		if slices.Contains([]string{"count", "sort", "edit"}, ops[0].Verb) { // on a mount these are a program's work
			return 0, nil
		}
		f := must(os.CreateTemp(t.home, "ops"))
		check(gob.NewEncoder(f).Encode(ops))
		check(f.Sync())
		check(f.Close())
		for field := range strings.FieldsSeq(run(fmt.Sprintf("%s %s", rig.Quote(m.program), rig.Quote(f.Name())))) {
			answers = append(answers, must(strconv.Atoi(field)))
		}
		return time.Duration(answers[0]), answers[1:]
	}
}
