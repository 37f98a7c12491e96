//go:build linux

package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

const workloadFiles = 1850

// workload runs in a fresh mount. It fails unless what it reads back is what it wrote.
const workload = `mkdir /mnt/w; cd /mnt/w
tar xf /run/files.tar --no-same-owner
test "$(find . -type f -printf '%s\n' | wc -l)" = $FILES
test "$(find . -type f -print0 | sort -z | xargs -0 cat | cksum)" = "$SUM"
git init -q; git add -A -f
dd if=/dev/zero of=big bs=1M count=64 conv=fsync status=none
dd if=big of=/dev/null bs=1M status=none
cd /; rm -rf /mnt/w`

// pin keeps a process on the core of the guest, whose timing is otherwise erratic.
func pin(pid int) {
	must(rig.Output(exec.Command("taskset", "-a", "-p", "-c", "1", strconv.Itoa(pid))))
}

// guest is a shell in user-mode Linux.
type guest struct{ *rig.Shell }

func (g guest) run(script string) string { return must(g.Run(script)) }

// packets counts what the guest has sent, since its 9P client keeps no count of requests.
func (g guest) packets() int {
	return must(strconv.Atoi(g.run("cat /sys/class/net/vec0/statistics/tx_packets")))
}

// rpcs counts the NFS calls that the guest has made.
func (g guest) rpcs() int {
	return must(strconv.Atoi(g.run(`awk '$1 == "rpc" {print $2}' /proc/net/rpc/nfs`)))
}

func (b *bench) bootGuest() guest {
	booted := must(rig.Boot(rig.GuestConfig{Log: filepath.Join(b.dir, "guest.log"), UML: true, Prefix: []string{"taskset", "-c", "1"}}))
	b.cleanup(booted.Kill)
	return guest{must(booted.Shell())}
}

// mountLike turns wsfsd's mount line into one with the same options for a peer.
func mountLike(line string, key rig.Access, p peer) string {
	for option, addr := range map[string]string{"port": p.addr, "mountport": p.mountAddr} {
		_, port, _ := net.SplitHostPort(addr)
		line = regexp.MustCompile(`\b`+option+`=\d+`).ReplaceAllString(line, option+"="+port)
	}
	line = strings.Replace(line, "aname=", "uname=root,aname=", 1) // diod looks the user up
	return strings.ReplaceAll(line, key.Export, p.export)
}

func (g guest) contender(p peer, mount string) contender {
	pin(p.pid)
	requests := g.rpcs
	if strings.Contains(mount, "-t 9p") {
		requests = g.packets
	}
	return contender{p.name, p.pid, func() sample {
		g.run(mount)
		defer g.run("umount /mnt")
		before := requests()
		s := once(p.pid, func() { g.run(workload) })
		s.requests = requests() - before
		return s
	}}
}

func kernelRows(b *bench) {
	var list []byte
	for _, f := range b.repository().smallSample(workloadFiles, 0) {
		list = append(append(list, f.path...), 0)
	}
	listFile := filepath.Join(b.dir, "workload")
	check(os.WriteFile(listFile, list, 0o644))
	g := b.bootGuest()
	g.run(fmt.Sprintf(`cd %s; tar cf /run/files.tar --null -T %[2]s; FILES=%d; SUM=$(sort -z %[2]s | xargs -0 cat | cksum); cd /`,
		rig.Quote(b.tree), listFile, strings.Count(string(list), "\x00")))

	for _, proto := range []struct{ name, label, peer string }{{"nfs3", "NFSv3", "ganesha"}, {"nfs4", "NFSv4.1", "ganesha"}, {"9p", "9P", "diod"}} {
		for _, row := range []struct {
			name, parent string
			flags        []string
			goal         goal
		}{
			{"state on tmpfs", tmpfs, nil, goal{times: 2, headline: proto.label + " under a Linux kernel"}},
			{"state on disk", "", nil, goal{metric: wallTime, times: 1}},
			{"state on disk, --scratch", "", []string{"--scratch"}, goal{times: 2}},
		} {
			if name := proto.name + ", " + row.name; b.wants(name) {
				check(b.scope(func() {
					s := b.serve(row.parent, b.cloneRepo())
					key, mount := s.begin("work", row.flags...), s.run("mount-cmd", "work", "/mnt", "--proto", proto.name)
					contenders := []contender{g.contender(s.asPeer("", key), mount)}
					for _, name := range b.peers(proto.peer) {
						p := b.startPeer(name, b.tempDir(row.parent))
						contenders = append(contenders, g.contender(p, mountLike(mount, key, p)))
					}
					b.compare(name, row.goal, contenders...)
				}))
			}
		}
	}
}
