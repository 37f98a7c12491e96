//go:build linux

package main

import (
	"fmt"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

// fileClient makes the requests of NFSv3 or 9P. Those that return an exchange do not send it.
type fileClient interface {
	pipe() *pipeline
	maxData() int
	getattr(name string, size int) exchange
	lookup(name string) exchange
	read(name string, off int, want []byte) exchange
	write(name string, off int, data []byte) exchange
	sync(name string)
	// create makes a directory if the name ends with a slash.
	create(name string)
	remove(name string)
}

// side is a server and a client of it.
type side struct {
	peer
	fileClient
}

func (s server) asPeer(addr string, key rig.Access) peer {
	return peer{name: "wsfsd", addr: addr, mountAddr: addr, export: key.Export, pid: s.PID()}
}

func nfsRows(b *bench) {
	s := b.serve("", b.cloneRepo())
	b.wireRows("NFSv3", "lookup", b.dialNFS, s.asPeer(s.Listen.NFS, s.begin("work", "--at", "bulk")), "ganesha", "go-nfs")
}

func p9Rows(b *bench) {
	s := b.serve("", b.cloneRepo())
	b.wireRows("9P", "walk and clunk", b.dialP9, s.asPeer(s.Listen.P9, s.begin("work", "--at", "bulk")), "diod", "p9")
}

// pieces returns the requests that move data, repeated up to size, in the largest pieces that c can send.
func pieces(c fileClient, data []byte, size int, request func(off int, piece []byte) exchange) (all []exchange) {
	for off := 0; off < size; {
		piece := data[off%len(data):]
		piece = piece[:min(len(piece), c.maxData(), size-off)]
		all, off = append(all, request(off, piece)), off+len(piece)
	}
	return all
}

func store(c fileClient, name string, data []byte, size int) {
	writes := pieces(c, data, size, func(off int, piece []byte) exchange { return c.write(name, off, piece) })
	c.pipe().run(writes, 16, upTo(len(writes)))
}

func reads(c fileClient, name string, data []byte, size int) []exchange {
	return pieces(c, data, size, func(off int, piece []byte) exchange { return c.read(name, off, piece) })
}

func (b *bench) wireRows(protocol, lookup string, dial func(peer) fileClient, ours peer, peers ...string) {
	sides := []side{{ours, dial(ours)}}
	base, bulk := b.repository().sample(400, 4*kib), noise(bulkSize)
	for _, name := range b.peers(peers...) {
		dir, tree := b.tempDir(""), map[string]string{bulkName: string(bulk)}
		for _, f := range base {
			tree[f.path] = string(b.content(f))
		}
		check(rig.WriteTree(dir, tree))
		p := b.startPeer(name, dir)
		sides = append(sides, side{p, dial(p)})
	}
	row := func(name string, g goal, prepare func(side) func() sample) {
		if !b.wants(name) {
			return
		}
		var contenders []contender
		for _, s := range sides {
			contenders = append(contenders, contender{s.name, s.pid, prepare(s)})
		}
		b.compare(name, g, contenders...)
	}

	files, content := map[string][]treeFile{"base": base}, map[string][]byte{}
	for _, s := range sides {
		s.create("written/")
		s.create("written/" + bulkName)
		store(s, "written/"+bulkName, bulk, bulkSize)
	}
	for i, f := range base {
		copied := treeFile{fmt.Sprint("written/", i), f.size}
		files["written"], content[f.path] = append(files["written"], copied), b.content(f)
		content[copied.path] = content[f.path]
		for _, s := range sides {
			s.create(copied.path)
			store(s, copied.path, content[f.path], f.size)
		}
	}
	for _, s := range sides {
		s.sync("written/" + bulkName)
	}

	const turns = 4
	for _, op := range []struct {
		name    string
		request func(side, treeFile) exchange
	}{
		{"getattr", func(s side, f treeFile) exchange { return s.getattr(f.path, f.size) }},
		{lookup, func(s side, f treeFile) exchange { return s.lookup(f.path) }},
		{"4 KiB read", func(s side, f treeFile) exchange { return s.read(f.path, 0, content[f.path][:4*kib]) }},
	} {
		for _, depth := range []int{16, 1} {
			for _, kind := range []string{"base", "written"} {
				g := goal{times: map[int]float64{16: 3, 1: 1.5}[depth], turns: turns}
				if depth == 16 && kind == "base" && op.name != lookup {
					g.headline = protocol + " " + op.name
				}
				row(fmt.Sprintf("%s, %s, %d in flight", op.name, kind, depth), g, func(s side) func() sample {
					var ops []exchange
					for _, f := range files[kind] {
						ops = append(ops, op.request(s, f))
					}
					return func() sample {
						return timed(s.pid, func() int { return s.pipe().run(ops, depth, during(roundTime/turns)) })
					}
				})
			}
		}
	}

	const passes = 4
	for _, f := range [][2]string{{"base", bulkName}, {"written", "written/" + bulkName}} {
		row("1 MiB read, "+f[0]+", 16 in flight", goal{times: 2}, func(s side) func() sample {
			ops := reads(s, f[1], bulk, bulkSize)
			return func() sample {
				return timed(s.pid, func() int { s.pipe().run(ops, 16, upTo(passes*len(ops))); return passes * bulkSize / mib })
			}
		})
	}
	row("1 MiB write, 16 in flight", goal{times: 1.5}, func(s side) func() sample {
		return func() sample {
			s.create("new")
			defer s.remove("new")
			return timed(s.pid, func() int {
				store(s, "new", bulk, 2*bulkSize)
				s.sync("new")
				return 2 * bulkSize / mib
			})
		}
	})
}
