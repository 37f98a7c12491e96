package publish

import (
	"context"
	"crypto/md5"
	"encoding/hex"
	"io"
	"mime"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/wsfsd/wsfsd/internal/hostdir"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
)

// bucket is an S3 prefix. Its stamps are ETags.
type bucket struct {
	ws *workspace.Workspace
	r  *s3remote.Remote
}

func (p *Publisher) toBucket(location string) error {
	p.name = strings.TrimSuffix(location+"/"+p.spec.Root, "/")
	p.place = p.spec.Access.Endpoint + " " + p.name
	// Endpoints are not compared, since one service has many names.
	if own := p.ws.Describe().Location; s3remote.Is(own) && (hostdir.Within(p.name, own) || hostdir.Within(own, p.name)) {
		return ErrOwnStore
	}
	p.open = func(context.Context) (target, error) {
		r, err := s3remote.Open(p.name, p.spec.Access)
		return bucket{p.ws, r}, err
	}
	return nil
}

func (b bucket) Close() error {
	b.r.Close()
	return nil
}

func (b bucket) takes(f file) bool {
	return (f.Mode == filemode.Regular || f.Mode == filemode.Executable) && s3utils.CheckValidObjectName(b.r.Prefix+f.Path) == nil
}

func (b bucket) list(ctx context.Context) (stamps map[string]string, err error) {
	err = b.r.Do(ctx, func() error {
		stamps = map[string]string{}
		for o := range b.r.Client.ListObjectsIter(ctx, b.r.Bucket, minio.ListObjectsOptions{Prefix: b.r.Prefix, Recursive: true}) {
			if o.Err != nil {
				return o.Err
			}
			if !strings.HasSuffix(o.Key, "/") {
				stamps[strings.TrimPrefix(o.Key, b.r.Prefix)] = o.ETag
			}
		}
		return ctx.Err() // The iterator ends in silence when it is cancelled.
	})
	return stamps, err
}

// holds says no where an ETag is not an MD5. That costs one upload, and then the ledger knows.
func (b bucket) holds(_ context.Context, f file, etag string) (bool, error) {
	content, err := b.ws.OpenBlob(f.Hash)
	if err != nil {
		return false, err
	}
	defer content.Close()
	sum := md5.New()
	_, err = io.Copy(sum, content)
	return hex.EncodeToString(sum.Sum(nil)) == etag, err
}

// apply removes last, so that a reader never misses a file that moved, but for the keys that are
// in the way of new ones: some services cannot hold both a and a/b.
func (b bucket) apply(ctx context.Context, p *plan) ([]string, error) {
	var first, last []string
	for _, name := range p.Removed {
		if workspace.InTheWay(name, p.Added) {
			first = append(first, name)
		} else {
			last = append(last, name)
		}
	}
	if err := b.remove(ctx, first); err != nil {
		return nil, err
	}
	stamps := make([]string, len(p.puts))
	err := forEach(ctx, "publishing", len(p.puts), func(ctx context.Context, i int) error {
		return b.r.Do(ctx, func() (err error) {
			stamps[i], err = b.put(ctx, p.puts[i])
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return stamps, b.remove(ctx, last)
}

func (b bucket) put(ctx context.Context, f file) (etag string, err error) {
	size, err := b.ws.BlobSize(f.Hash)
	if err != nil {
		return "", err
	}
	content, err := b.ws.OpenBlob(f.Hash)
	if err != nil {
		return "", err
	}
	defer content.Close()
	opts := minio.PutObjectOptions{ContentType: mime.TypeByExtension(path.Ext(f.Path)), DisableMultipart: true}
	made, err := b.r.Client.PutObject(ctx, b.r.Bucket, b.r.Prefix+f.Path, content, size, opts)
	return made.ETag, err
}

func (b bucket) remove(ctx context.Context, names []string) error {
	return forEach(ctx, "removing", len(names), func(ctx context.Context, i int) error {
		return b.r.Do(ctx, func() error {
			return b.r.Client.RemoveObject(ctx, b.r.Bucket, b.r.Prefix+names[i], minio.RemoveObjectOptions{})
		})
	})
}
