//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"path"
	"strings"
)

const (
	rlerror, tlopen, tlcreate, tgetattr, tfsync, tmkdir      = 7, 12, 14, 24, 50, 72
	tversion, tattach, twalk, tread, twrite, tclunk, tremove = 100, 104, 110, 116, 118, 120, 122

	// slotFids is the first of the fids that a walk in flight takes, one for each slot.
	slotFids = 1 << 30
)

// p9Client speaks as much 9P2000.L as the rows need, at little cost of its own.
type p9Client struct {
	*pipeline
	msize   int
	lastFid uint32
	dirs    map[string]uint32
	files   map[string]uint32 // open for reading and writing
}

func u32(v uint32) []byte { return binary.LittleEndian.AppendUint32(nil, v) }
func u64(v int) []byte    { return binary.LittleEndian.AppendUint64(nil, uint64(v)) }
func str(s string) []byte { return append(u32(uint32(len(s)))[:2], s...) }

func (*p9Client) tag(request []byte, slot int) {
	if request[4] != tversion {
		binary.LittleEndian.PutUint16(request[5:], uint16(slot))
	}
}

func (*p9Client) length(prefix []byte) int { return int(binary.LittleEndian.Uint32(prefix)) - 4 }

func (*p9Client) open(message []byte) (int, []byte) {
	if message[0] == rlerror {
		expect(false, "a 9P request failed with errno %d", message[3])
	}
	return int(message[1]), message[3:]
}

func message(typ byte, payload []byte, fields ...[]byte) exchange {
	request := append([]byte{0, 0, 0, 0, typ, 0xff, 0xff}, bytes.Join(fields, nil)...)
	binary.LittleEndian.PutUint32(request, uint32(len(request)+len(payload)))
	return exchange{request: request, payload: payload, check: func([]byte) {}}
}

func (b *bench) dialP9(p peer) fileClient {
	c := &p9Client{dirs: map[string]uint32{".": 0}, files: map[string]uint32{}}
	c.pipeline = b.dial(p.addr, c)
	c.msize = int(binary.LittleEndian.Uint32(c.call(message(tversion, nil, u32(mib+4*kib), str("9P2000.L")))))
	c.call(message(tattach, nil, u32(0), u32(^uint32(0)), str("root"), str(p.export), u32(0)))
	return c
}

func (c *p9Client) pipe() *pipeline { return c.pipeline }

func (c *p9Client) maxData() int { return min(mib, (c.msize-24)&^(4*kib-1)) }

func (c *p9Client) walk(name string, to uint32) exchange {
	return message(twalk, nil, u32(c.dir(path.Dir(name))), u32(to), []byte{1, 0}, str(path.Base(name)))
}

func (c *p9Client) newFid(name string) uint32 {
	c.dir(path.Dir(name))
	c.lastFid++
	c.call(c.walk(name, c.lastFid))
	return c.lastFid
}

func (c *p9Client) dir(name string) uint32 {
	if _, ok := c.dirs[name]; !ok {
		c.dirs[name] = c.newFid(name)
	}
	return c.dirs[name]
}

const readWrite = 2

func (c *p9Client) file(name string) []byte {
	if _, ok := c.files[name]; !ok {
		c.files[name] = c.newFid(name)
		c.call(message(tlopen, nil, u32(c.files[name]), u32(readWrite)))
	}
	return u32(c.files[name])
}

func (c *p9Client) getattr(name string, size int) exchange {
	const basic, sizeAt = 0x7ff, 49
	x := message(tgetattr, nil, c.file(name), u64(basic))
	x.check = func(results []byte) {
		expect(binary.LittleEndian.Uint64(results[sizeAt:]) == uint64(size), "wrong size")
	}
	return x
}

// lookup is a walk and a clunk.
func (c *p9Client) lookup(name string) exchange {
	walk, clunk := c.walk(name, 0), message(tclunk, nil, u32(0))
	fidAt := func(field []byte) func(int) {
		return func(slot int) { binary.LittleEndian.PutUint32(field, slotFids+uint32(slot)) }
	}
	walk.bind, clunk.bind, walk.then = fidAt(walk.request[11:]), fidAt(clunk.request[7:]), &clunk
	walk.check = func(results []byte) { expect(results[0] == 1, "a short walk") }
	return walk
}

func (c *p9Client) read(name string, off int, want []byte) exchange {
	x := message(tread, nil, c.file(name), u64(off), u32(uint32(len(want))))
	x.check = func(results []byte) { expect(bytes.Equal(results[4:], want), "wrong bytes") }
	return x
}

func (c *p9Client) write(name string, off int, data []byte) exchange {
	count := u32(uint32(len(data)))
	x := message(twrite, data, c.file(name), u64(off), count)
	x.check = func(results []byte) { expect(bytes.Equal(results, count), "a short write") }
	return x
}

func (c *p9Client) sync(name string) { c.call(message(tfsync, nil, c.file(name), u32(0))) }

func (c *p9Client) create(name string) {
	if dir, ok := strings.CutSuffix(name, "/"); ok {
		c.call(message(tmkdir, nil, u32(c.dir(path.Dir(dir))), str(path.Base(dir)), u32(0o755), u32(0)))
		return
	}
	dir := c.dir(path.Dir(name))
	c.lastFid++
	c.files[name] = c.lastFid
	c.call(message(twalk, nil, u32(dir), c.file(name), []byte{0, 0}))
	c.call(message(tlcreate, nil, c.file(name), str(path.Base(name)), u32(readWrite), u32(0o644), u32(0)))
}

func (c *p9Client) remove(name string) {
	c.call(message(tremove, nil, c.file(name)))
	delete(c.files, name)
}
