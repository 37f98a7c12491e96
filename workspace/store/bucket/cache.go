package bucket

import (
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

const (
	blockLen = 64 << 10
	// maxRun is the most blocks that one request fetches.
	maxRun = 128
)

type blockID struct {
	pack  packName
	index int64
}

// blockCache keeps blocks of packs in a ring of slots, in a file that has no name.
type blockCache struct {
	fetches singleflight.Group

	mu       sync.RWMutex
	file     *os.File
	slots    map[blockID]int
	ring     []blockID
	capacity int
	next     int
}

func newBlockCache(scratch *pack.Scratch, size int64) (*blockCache, error) {
	file, err := scratch.TempFile()
	return &blockCache{file: file, slots: map[blockID]int{}, capacity: int(max(size/blockLen, 4))}, err
}

func (c *blockCache) close() error { return c.file.Close() }

// readAt reads from a pack of a given size, and calls fetch for the ranges that it lacks.
func (c *blockCache) readAt(name packName, size int64, b []byte, offset int64, fetch func([]byte, int64) error) (n int, err error) {
	end := min(offset+int64(len(b)), size)
	for at := offset; at < end; at = offset + int64(n) {
		id, skip, rest := blockID{name, at / blockLen}, at%blockLen, b[n:end-offset]
		if part := rest[:min(int64(len(rest)), blockLen-skip)]; c.get(id, skip, part) {
			n += len(part)
			continue
		}
		run, err, _ := c.fetches.Do(fmt.Sprint(id), func() (any, error) {
			start := id.index * blockLen
			run := make([]byte, min(c.runLength(id, (end-1)/blockLen)*blockLen, size-start))
			err := fetch(run, start)
			if err == nil {
				c.add(id, run)
			}
			return run, err
		})
		if err != nil {
			return n, err
		}
		n += copy(rest, run.([]byte)[skip:])
	}
	if n < len(b) {
		return n, io.EOF
	}
	return n, nil
}

// runLength returns how many blocks to fetch from first: up to last, or half as many as are
// cached just before it. So a long read needs few requests, and a short one wastes little.
func (c *blockCache) runLength(first blockID, last int64) int64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	has := func(distance int64) bool {
		_, ok := c.slots[blockID{first.pack, first.index + distance}]
		return ok
	}
	var behind int64
	for behind < 2*maxRun && has(-behind-1) {
		behind++
	}
	n, wanted := int64(1), min(max(behind/2, last-first.index+1), maxRun, int64(c.capacity/4))
	for n < wanted && !has(n) {
		n++
	}
	return n
}

func (c *blockCache) get(id blockID, skip int64, part []byte) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	slot, ok := c.slots[id]
	if !ok {
		return false
	}
	_, err := c.file.ReadAt(part, int64(slot)*blockLen+skip)
	return err == nil
}

// add keeps a run of blocks, in place of the oldest. On a full disk the ring stops growing.
func (c *blockCache) add(id blockID, run []byte) {
	for ; len(run) > 0; id.index++ {
		block := run[:min(len(run), blockLen)]
		c.addBlock(id, block)
		run = run[len(block):]
	}
}

func (c *blockCache) addBlock(id blockID, block []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.slots[id]; ok {
		return
	}
	if c.next == len(c.ring) {
		c.ring = append(c.ring, blockID{})
	}
	delete(c.slots, c.ring[c.next])
	if _, err := c.file.WriteAt(block, int64(c.next)*blockLen); err != nil {
		c.ring[c.next], c.next = blockID{}, 0
		return
	}
	c.ring[c.next], c.slots[id] = id, c.next
	c.next = (c.next + 1) % c.capacity
}
