package local

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

const maxRememberedRefs = 1024

// packedRefs reads the packed-refs file. That can list a million refs, of which
// a handful matter, so only the answers are kept.
type packedRefs struct {
	path string

	mu      sync.Mutex
	file    *os.File // held open, so that a successor cannot get its inode number
	info    fs.FileInfo
	answers map[plumbing.ReferenceName]plumbing.Hash
}

func (p *packedRefs) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropLocked()
}

func (p *packedRefs) dropLocked() {
	if p.file != nil {
		p.file.Close()
	}
	p.file, p.answers = nil, map[plumbing.ReferenceName]plumbing.Hash{}
}

// refreshLocked leaves file nil if there is none.
func (p *packedRefs) refreshLocked() error {
	info, err := os.Stat(p.path)
	if err == nil && p.file != nil && len(p.answers) < maxRememberedRefs &&
		os.SameFile(info, p.info) && info.Size() == p.info.Size() && info.ModTime().Equal(p.info.ModTime()) {
		return nil
	}
	p.dropLocked()
	f, err := os.Open(p.path)
	if absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	if p.info, err = f.Stat(); err != nil {
		f.Close()
		return err
	}
	p.file = f
	return nil
}

func (p *packedRefs) lookup(name plumbing.ReferenceName) (found plumbing.Hash, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.refreshLocked(); err != nil {
		return found, err
	}
	if h, ok := p.answers[name]; ok {
		return h, nil
	}
	err = p.scanLocked(func(hash, ref []byte) {
		if string(ref) == name.String() {
			found = plumbing.NewHash(string(hash))
		}
	})
	if err == nil {
		p.answers[name] = found
	}
	return found, err
}

func (p *packedRefs) each(visit func(name string, h plumbing.Hash)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.refreshLocked(); err != nil {
		return err
	}
	return p.scanLocked(func(hash, name []byte) { visit(string(name), plumbing.NewHash(string(hash))) })
}

func (p *packedRefs) scanLocked(visit func(hash, name []byte)) error {
	if p.file == nil {
		return nil
	}
	lines := bufio.NewScanner(io.NewSectionReader(p.file, 0, p.info.Size()))
	for lines.Scan() {
		line := lines.Bytes()
		if len(line) == 0 || line[0] == '#' || line[0] == '^' {
			continue
		}
		hash, name, ok := bytes.Cut(line, []byte(" "))
		if !ok || len(hash) != 2*len(plumbing.ZeroHash) {
			return fmt.Errorf("%s is damaged", p.path)
		}
		visit(hash, name)
	}
	return lines.Err()
}

// withoutRefs returns the content of a packed-refs file less the named refs.
func withoutRefs(content []byte, names map[string]bool) []byte {
	var kept []byte
	dropping := false
	for line := range bytes.Lines(content) {
		if line[0] != '^' { // A peeled value goes with the line before it.
			_, name, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(" "))
			dropping = names[string(name)]
		}
		if !dropping {
			kept = append(kept, line...)
		}
	}
	return kept
}
