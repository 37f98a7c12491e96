package bucket

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/minio/minio-go/v7"

	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
	"github.com/wsfsd/wsfsd/workspace/store"
)

const (
	formatVersion = 1
	manifestKey   = "wsfsd.json"
	maxManifest   = 16 << 20
	// maxRewrites bounds the tries against writers that change other refs, or the packs.
	maxRewrites = 200
)

// manifest is all that changes in a store.
type manifest struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Counter grows with each write, so that no ETag comes back.
	Counter uint64                 `json:"counter"`
	Head    plumbing.ReferenceName `json:"head"`
	Refs    store.Refs             `json:"refs"`
	Shallow []string               `json:"shallow,omitempty"`
	Packs   []packInfo             `json:"packs"` // the oldest first
	Retired []packName             `json:"retired,omitempty"`
}

func parseManifest(data []byte) (*manifest, error) {
	var m manifest
	err := json.Unmarshal(data, &m)
	switch {
	case m.Version > formatVersion:
		return nil, fmt.Errorf("%s has version %d, and this program reads version %d", manifestKey, m.Version, formatVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged: %s", manifestKey, err.Error())
	case m.Version != formatVersion, m.ID == "", m.Refs == nil, !m.Head.IsBranch(), m.Head.Validate() != nil,
		slices.ContainsFunc(m.Shallow, func(hex string) bool { return !plumbing.IsHash(hex) }),
		slices.ContainsFunc(m.Packs, func(p packInfo) bool { return !p.valid() }),
		slices.ContainsFunc(m.Retired, func(n packName) bool { return !n.valid() }):
		return nil, fmt.Errorf("%s is damaged, or was not written by wsfsd", manifestKey)
	}
	return &m, nil
}

// next returns a copy to edit.
func (m manifest) next() *manifest {
	m.Counter++
	m.Refs, m.Shallow, m.Packs, m.Retired = maps.Clone(m.Refs), slices.Clone(m.Shallow), slices.Clone(m.Packs), slices.Clone(m.Retired)
	return &m
}

func (m *manifest) position(name packName) int {
	return slices.IndexFunc(m.Packs, func(p packInfo) bool { return p.Name == name })
}

func (m *manifest) knows(name packName) bool {
	return m.position(name) >= 0 || slices.Contains(m.Retired, name)
}

// setRef refuses a ref that git could not hold beside the others.
func (m *manifest) setRef(name plumbing.ReferenceName, to plumbing.Hash) error {
	if err := name.Validate(); err != nil {
		return fmt.Errorf("%q: %w", name, err)
	}
	if m.Refs[name].IsZero() {
		for other := range m.Refs {
			if isBelow(name, other) || isBelow(other, name) {
				return fmt.Errorf("%s is in the way of %s", other, name)
			}
		}
	}
	m.Refs[name] = to
	return nil
}

func isBelow(name, dir plumbing.ReferenceName) bool {
	rest, ok := strings.CutPrefix(string(name), string(dir))
	return ok && strings.HasPrefix(rest, "/")
}

func (s *Store) getManifest(ctx context.Context) (m *manifest, etag string, err error) {
	err = s.s3.Do(ctx, func() error {
		body, info, _, err := minio.Core{Client: s.s3.Client}.GetObject(ctx, s.s3.Bucket, s.s3.Prefix+manifestKey, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		data, err := io.ReadAll(io.LimitReader(body, maxManifest))
		if err == nil {
			m, err = parseManifest(data)
		}
		if etag = info.ETag; err == nil && etag == "" {
			return errors.New("the service gives no ETag")
		}
		return err
	})
	return m, etag, err
}

// The two conditions that are not an ETag.
const (
	always   = ""
	ifAbsent = "*"
)

// put writes a small object, if it has the ETag. doubt means that a failure may hide a success.
func (s *Store) put(ctx context.Context, key string, data []byte, condition string) (etag string, doubt bool, err error) {
	opts := minio.PutObjectOptions{ContentType: "application/json", SendContentMd5: true, DisableContentSha256: true, DisableMultipart: true}
	if condition == ifAbsent {
		opts.SetMatchETagExcept(ifAbsent)
	} else if condition != always {
		opts.SetMatchETag(condition)
	}
	tries := 0
	err = s.s3.Do(ctx, func() error {
		tries++
		info, err := s.s3.Client.PutObject(ctx, s.s3.Bucket, s.s3.Prefix+key, bytes.NewReader(data), int64(len(data)), opts)
		etag = info.ETag
		return err
	})
	return etag, tries > 1 || !errors.Is(err, s3remote.ErrCondition), err
}

func (s *Store) putManifest(ctx context.Context, m *manifest, condition string) (etag string, doubt bool, err error) {
	data, err := json.Marshal(m)
	if err == nil && len(data) > maxManifest {
		err = fmt.Errorf("%s would be larger than %d MiB: there are too many refs", manifestKey, maxManifest>>20)
	}
	if err != nil {
		return "", false, err
	}
	return s.put(ctx, manifestKey, data, condition)
}

// create makes an empty store, or finds the one that another server has just made.
func (s *Store) create(ctx context.Context) (*manifest, string, error) {
	m := &manifest{Version: formatVersion, ID: rand.Text(), Head: store.DefaultBranch, Refs: store.Refs{}, Packs: []packInfo{}}
	if _, _, err := s.putManifest(ctx, m, ifAbsent); err == nil {
		s.opts.Log.Info("made an empty store", "store", s.s3.String())
	} else if !errors.Is(err, s3remote.ErrCondition) {
		return nil, "", err
	}
	return s.getManifest(ctx)
}

// probe refuses a service that would let one server overwrite another's commit.
func (s *Store) probe(ctx context.Context) error {
	key := "probes/" + rand.Text()
	stale, _, err := s.put(ctx, key, []byte("1"), always)
	if err != nil {
		return err
	}
	defer func() { _ = s.remove(ctx, key) }() // At worst one byte is left.
	// After a lost reply, the second try finds the first one's work.
	if _, doubt, err := s.put(ctx, key, []byte("2"), stale); err != nil && (!doubt || !errors.Is(err, s3remote.ErrCondition)) {
		return fmt.Errorf("a conditional write failed: %w", err)
	}
	for _, condition := range []string{stale, ifAbsent} {
		if _, _, err := s.put(ctx, key, []byte("3"), condition); err == nil {
			return fmt.Errorf("%s ignores If-Match or If-None-Match on PUT, so commits could be lost there: use a service that has conditional writes", s.s3.Location)
		} else if !errors.Is(err, s3remote.ErrCondition) {
			return err
		}
	}
	s.probed = true
	return nil
}

func (s *Store) remove(ctx context.Context, key string) error {
	return s.s3.Do(ctx, func() error {
		return s.s3.Client.RemoveObject(ctx, s.s3.Bucket, s.s3.Prefix+key, minio.RemoveObjectOptions{})
	})
}

// Refresh implements store.Shared.
func (s *Store) Refresh(ctx context.Context) error {
	return s.turn.Do(ctx, func() error { return s.refreshInTurn(ctx) })
}

func (s *Store) refreshInTurn(ctx context.Context) error {
	m, etag, err := s.getManifest(ctx)
	if err == nil {
		s.lastFailure.Store(nil)
	}
	switch {
	case errors.Is(err, s3remote.ErrNoKey), err == nil && m.ID != s.current().ID:
		return fmt.Errorf("the store at %s has been deleted or replaced", s.s3.Location)
	case err == nil && etag != s.etag:
		s.adopt(m, etag)
	}
	return err
}

// errDone is what an edit returns if it finds its own work.
var errDone = errors.New("done")

// rewrite replaces the manifest with an edited one. It edits afresh if another writer
// came first, and says whether that writer may have been an earlier try of its own.
func (s *Store) rewrite(ctx context.Context, edit func(m *manifest, sent bool) error) error {
	if s.opts.ReadOnly {
		return syscall.EROFS
	}
	return s.turn.Do(ctx, func() error {
		if !s.probed {
			if err := s.probe(ctx); err != nil {
				return err
			}
		}
		sent := false
		for try := range maxRewrites {
			fresh := try > 0 || s.etag == ""
			if fresh {
				if err := s.refreshInTurn(ctx); err != nil {
					return err
				}
			}
			m := s.current().next()
			switch err := edit(m, sent); {
			case errors.Is(err, errDone):
				return nil
			case err != nil && fresh:
				return err
			case err != nil:
				continue
			}
			etag, doubt, err := s.putManifest(ctx, m, s.etag)
			if err == nil {
				s.adopt(m, etag)
				return nil
			}
			if doubt {
				sent = true
				s.doubtPending()
			}
			if !errors.Is(err, s3remote.ErrCondition) {
				return err
			}
		}
		return fmt.Errorf("%s is too busy: other servers wrote first %d times", s.s3.Location, maxRewrites)
	})
}
