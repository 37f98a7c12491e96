//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"path"
	"strings"
)

const (
	programNFS, programMount = 100003, 100005

	nfsGetattr, nfsLookup, nfsRead, nfsWrite, nfsCreate, nfsMkdir, nfsRemove, nfsCommit = 1, 3, 6, 7, 8, 9, 12, 21

	fattrSize = 84
)

// nfsClient speaks as much NFSv3 as the rows need, at little cost of its own.
type nfsClient struct {
	*pipeline
	xid     uint32
	handles map[string][]byte // by path, in XDR
}

func words(values ...uint32) (encoded []byte) {
	for _, v := range values {
		encoded = binary.BigEndian.AppendUint32(encoded, v)
	}
	return encoded
}

func word(p []byte, at int) int { return int(binary.BigEndian.Uint32(p[at:])) }

func opaque(s string) []byte {
	return append(append(words(uint32(len(s))), s...), make([]byte, -len(s)&3)...)
}

func (c *nfsClient) tag(request []byte, slot int) {
	c.xid += 1 << 8
	binary.BigEndian.PutUint32(request[4:], c.xid|uint32(slot))
}

func (*nfsClient) length(prefix []byte) int {
	expect(prefix[0]&0x80 != 0, "an RPC reply in several fragments")
	return word(prefix, 0) &^ (1 << 31)
}

func (*nfsClient) open(message []byte) (int, []byte) {
	if word(message, 8) != 0 || word(message, 20) != 0 || word(message, 24) != 0 {
		expect(false, "an NFS call failed: %x", message[:28])
	}
	return int(message[3]), message[28:]
}

func rpc(program, procedure uint32, payload []byte, args ...[]byte) exchange {
	const authUnix = 1
	request := append(words(0, 0, 0, 2, program, 3, procedure, authUnix, 20, 0, 0, 0, 0, 0, 0, 0), bytes.Join(args, nil)...)
	binary.BigEndian.PutUint32(request, 1<<31|uint32(len(request)-4+len(payload)))
	return exchange{request: request, payload: payload, check: func([]byte) {}}
}

func handleAt(results []byte, at int) []byte {
	return opaque(string(results[at+4:][:word(results, at)]))
}

func (b *bench) dialNFS(p peer) fileClient {
	c := &nfsClient{handles: map[string][]byte{}}
	c.handles["."] = handleAt(b.dial(p.mountAddr, c).call(rpc(programMount, 1, nil, opaque(p.export))), 0)
	c.pipeline = b.dial(p.addr, c)
	return c
}

func (c *nfsClient) pipe() *pipeline { return c.pipeline }

func (*nfsClient) maxData() int { return mib }

func (c *nfsClient) entry(name string) []byte {
	return append(bytes.Clone(c.handle(path.Dir(name))), opaque(path.Base(name))...)
}

func (c *nfsClient) handle(name string) []byte {
	if c.handles[name] == nil {
		c.handles[name] = handleAt(c.call(rpc(programNFS, nfsLookup, nil, c.entry(name))), 0)
	}
	return c.handles[name]
}

func (c *nfsClient) getattr(name string, size int) exchange {
	x := rpc(programNFS, nfsGetattr, nil, c.handle(name))
	x.check = func(results []byte) { expect(word(results, 24) == size, "wrong size") }
	return x
}

func (c *nfsClient) lookup(name string) exchange {
	x, want := rpc(programNFS, nfsLookup, nil, c.entry(name)), c.handle(name)
	x.check = func(results []byte) { expect(bytes.HasPrefix(results, want), "wrong handle") }
	return x
}

func (c *nfsClient) read(name string, off int, want []byte) exchange {
	x := rpc(programNFS, nfsRead, nil, c.handle(name), words(uint32(off>>32), uint32(off), uint32(len(want))))
	x.check = func(results []byte) {
		rest := results[4+fattrSize*word(results, 0):]
		expect(word(rest, 0) == len(want) && bytes.HasPrefix(rest[12:], want), "wrong bytes")
	}
	return x
}

func (c *nfsClient) write(name string, off int, data []byte) exchange {
	const unstable = 0
	n := uint32(len(data))
	if n%4 != 0 {
		data = opaque(string(data))[4:]
	}
	x := rpc(programNFS, nfsWrite, data, c.handle(name), words(uint32(off>>32), uint32(off), n, unstable, n))
	x.check = func(results []byte) { expect(word(results, len(results)-16) == int(n), "a short write") }
	return x
}

func (c *nfsClient) sync(name string) {
	c.call(rpc(programNFS, nfsCommit, nil, c.handle(name), words(0, 0, 0)))
}

func (c *nfsClient) create(name string) {
	mode := words(1, 0o755, 0, 0, 0, 0, 0)
	if dir, ok := strings.CutSuffix(name, "/"); ok {
		c.call(rpc(programNFS, nfsMkdir, nil, c.entry(dir), mode))
		return
	}
	c.call(rpc(programNFS, nfsCreate, nil, c.entry(name), words(0), mode))
}

func (c *nfsClient) remove(name string) {
	c.call(rpc(programNFS, nfsRemove, nil, c.entry(name)))
	delete(c.handles, name)
}
