package journal

import (
	"bufio"
	"errors"
	"io"
)

// mover copies live bytes into new files of their own. Those hold nothing else:
// the snapshot has their addresses and checksums, and a start does not read them.
type mover struct {
	*Journal
	files []*segment
	out   *bufio.Writer // to the last of files
}

// move returns the new table for live, once the bytes that it moved are durable.
func (m *mover) move(live []liveChunk, victims map[*segment]bool) ([]chunk, error) {
	chunks := make([]chunk, 0, len(live))
	var buf []byte
	for i := range live {
		c := &live[i]
		if victims[c.seg] {
			if buf == nil {
				buf = make([]byte, MaxData)
			}
			if err := c.read(buf[:c.len]); err != nil {
				m.opts.Log.Error("compaction found damage; run wsfsd fsck to see which files it affects", "error", err)
				c.seg.damaged, c.trust = true, unchecked
			} else {
				for _, part := range c.parts {
					moved, err := m.put(part.Addr, buf[part.Addr-c.addr:][:part.Len])
					if err != nil {
						return nil, err
					}
					chunks = append(chunks, moved)
				}
				continue
			}
		}
		chunks = append(chunks, c.chunk)
	}
	if len(m.files) == 0 {
		return chunks, nil
	}
	return chunks, errors.Join(m.finishFile(), m.opts.Disk.SyncDir(m.opts.Dir))
}

func (m *mover) put(addr Pos, data []byte) (chunk, error) {
	if len(m.files) == 0 || m.files[len(m.files)-1].length >= m.opts.SegmentSize {
		if err := m.finishFile(); err != nil {
			return chunk{}, err
		}
		m.nextData++
		s, err := m.createSegment(segmentID{moved: true, n: m.nextData - 1})
		if err != nil {
			return chunk{}, err
		}
		m.files, m.out = append(m.files, s), bufio.NewWriterSize(io.NewOffsetWriter(s, 0), 256<<10)
	}
	s := m.files[len(m.files)-1]
	c := chunk{addr: addr, seg: s, off: uint32(s.length), len: uint32(len(data)), sum: checksum(0, data), trust: intact}
	s.length += int64(len(data))
	_, err := m.out.Write(data)
	return c, err
}

func (m *mover) finishFile() error {
	if len(m.files) == 0 {
		return nil
	}
	if err := m.out.Flush(); err != nil {
		return err
	}
	return m.files[len(m.files)-1].Sync()
}

// discard removes the files of a snapshot that was never published.
func (m *mover) discard() {
	for _, s := range m.files {
		s.Release()
		_ = m.opts.Disk.Remove(s.path) // or the next compaction or start will
	}
}
