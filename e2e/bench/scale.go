//go:build linux

package main

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// level is the goal of a row that compares wsfsd at a large scale with itself
// at a small one: an operation may cost at most half as much again.
func level(m metric) goal { return goal{metric: m, times: 0.67} }

// mixed returns a getattr, a lookup and a read for each of n files of a synthetic repository of a size.
func mixed(c fileClient, n, size int) (ops []exchange) {
	for i := 0; i < size; i += size / n {
		name, content := syntheticPath(i), syntheticContent(i)
		ops = append(ops, c.getattr(name, len(content)), c.lookup(name), c.read(name, 0, content))
	}
	return ops
}

// together runs each load at once, and returns the sum of their operations.
func together(loads []func() int) int {
	var total atomic.Int64
	var failed atomic.Pointer[error]
	var wg sync.WaitGroup
	for _, load := range loads {
		wg.Go(func() {
			if err := new(bench).scope(func() { total.Add(int64(load())) }); err != nil {
				failed.Store(&err)
			}
		})
	}
	if wg.Wait(); failed.Load() != nil {
		check(*failed.Load())
	}
	return int(total.Load())
}

func loadContender(name string, pid int, c fileClient, ops []exchange) contender {
	return contender{name, pid, func() sample { return timed(pid, func() int { return c.pipe().run(ops, 16, during(roundTime)) }) }}
}

func scaleRows(b *bench) {
	const small, large = 100_000, 1_000_000
	s := b.serve("", b.synthetic(small))
	ours := s.asPeer(s.Listen.NFS, s.begin("work"))
	one := b.dialNFS(ours)
	usual := loadContender("at the small scale", s.PID(), one, mixed(one, 1000, small))

	if row := "100 clients against 1"; b.wants(row) {
		var loads []func() int
		for range 100 {
			c := b.dialNFS(ours)
			ops := mixed(c, 50, small)
			loads = append(loads, func() int { return c.pipe().run(ops, 16, during(roundTime)) })
		}
		b.compare(row, level(serverCPU), contender{"wsfsd", s.PID(), func() sample { return timed(s.PID(), func() int { return together(loads) }) }}, usual)
	}
	if row := "1,000 sessions against 1"; b.wants(row) {
		check(b.scope(func() {
			many := b.serve("", b.synthetic(small))
			c := b.dialNFS(many.asPeer(many.Listen.NFS, many.begin("session-0"))).(*nfsClient)
			var ops []exchange
			for i := 1; i <= 1000; i++ { // on one connection, as a guest would mount them
				c.handles = b.dialNFS(many.asPeer(many.Listen.NFS, many.begin(fmt.Sprint("session-", i)))).(*nfsClient).handles
				ops = append(ops, mixed(c, 2, small)...)
			}
			b.compare(row, level(serverCPU), loadContender("wsfsd", many.PID(), c, ops), usual)
		}))
	}
	if row := "1,000,000 files against 100,000"; b.wants(row) {
		check(b.scope(func() {
			huge := b.serve("", b.synthetic(large))
			c := b.dialNFS(huge.asPeer(huge.Listen.NFS, huge.begin("work")))
			b.compare(row, level(serverCPU), loadContender("wsfsd", huge.PID(), c, mixed(c, 1000, large)), usual)
			b.compare(row+", new", level(wallTime), huge.newContender("wsfsd"), s.newContender(usual.name))
			b.compare(row+", commit", level(wallTime), huge.commitContender("wsfsd", c), s.commitContender(usual.name, one))
		}))
	}
	b.stallRows(s, one, small)
}

// commitContender times a commit of ten files of the session "work".
func (s server) commitContender(name string, c fileClient) contender {
	return contender{name: name, round: func() sample {
		line := []byte(time.Now().String())
		for i := range 10 {
			store(c, syntheticPath(i*9001+1), line, len(line))
		}
		return once(0, func() { s.run("commit", "work", "-m", "Edit") })
	}}
}

// stallRows gives the 99th percentile of one session's small requests while another session is busy.
func (b *bench) stallRows(s server, quiet fileClient, size int) {
	busy, bulk := b.dialP9(s.asPeer(s.Listen.P9, s.begin("busy"))), noise(bulkSize)
	quiet.create("notes")
	ops := append(mixed(quiet, 1, size), quiet.write("notes", 0, bulk[:4*kib]))
	for _, beside := range []struct {
		name    string
		prepare func()
		work    func()
	}{
		{"nothing", func() {}, func() { time.Sleep(time.Second) }},
		{"a 2 GiB write", func() { busy.create("big") }, func() { store(busy, "big", bulk, 2048*mib); busy.sync("big"); busy.remove("big") }},
		{"a commit of 10,000 files", func() { fill(busy, "many", 10_000, bulk[:16*kib]) }, func() { s.run("commit", "busy", "-m", "Add") }},
	} {
		row := "p99 of small reads and writes beside " + beside.name
		if !b.wants(row) {
			continue
		}
		beside.prepare()
		var done atomic.Bool
		var waits []time.Duration
		together([]func() int{
			func() int { defer done.Store(true); beside.work(); return 0 },
			func() int {
				for i := 0; !done.Load(); i++ {
					waits = append(waits, once(0, func() { quiet.pipe().call(ops[i%len(ops)]) }).wall)
					time.Sleep(100 * time.Microsecond)
				}
				return 0
			},
		})
		slices.Sort(waits)
		b.print(row, "wall time", duration(waits[len(waits)*99/100]), "", "", "", "median "+duration(waits[len(waits)/2])+"; worst "+duration(slices.Max(waits)))
	}
}

// fill writes n different files, each as long as data, a hundred to a folder.
func fill(c fileClient, dir string, n int, data []byte) {
	c.create(dir + "/")
	for i := range n {
		folder := fmt.Sprintf("%s/%d/", dir, i/100)
		if i%100 == 0 {
			c.create(folder)
		}
		name := fmt.Sprint(folder, "file-", i, ".js")
		c.create(name)
		store(c, name, append([]byte(name), data[len(name):]...), len(data))
		if p9, ok := c.(*p9Client); ok {
			p9.call(message(tclunk, nil, p9.file(name)))
			delete(p9.files, name)
		}
	}
}
