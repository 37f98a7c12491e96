package source

import (
	"context"
	"io"
	"mime"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
)

type s3Source struct{ r *s3remote.Remote }

// S3 returns the objects below s3://bucket/prefix, without the markers of folders.
func S3(location string, access remote.Access) (Writer, error) {
	r, err := s3remote.Open(location, access)
	if err != nil {
		return nil, err
	}
	return s3Source{r}, nil
}

func (s s3Source) List(ctx context.Context, cursor string) (page Page, err error) {
	const pageSize = 1000
	err = s.r.Do(ctx, func() error {
		page = Page{}
		for o := range s.r.Client.ListObjectsIter(ctx, s.r.Bucket, minio.ListObjectsOptions{Prefix: s.r.Prefix, StartAfter: cursor, Recursive: true}) {
			if o.Err != nil {
				return o.Err
			}
			if !strings.HasSuffix(o.Key, "/") {
				page.Items = append(page.Items, Item{Path: strings.TrimPrefix(o.Key, s.r.Prefix), Size: o.Size, Version: o.ETag, Modified: o.LastModified, ID: o.Key})
			}
			if len(page.Items) == pageSize {
				page.Next = o.Key
				break
			}
		}
		return ctx.Err() // The iterator ends in silence when it is cancelled.
	})
	return page, err
}

func (s s3Source) Open(ctx context.Context, item Item) (content io.ReadCloser, err error) {
	err = s.r.Do(ctx, func() (err error) {
		content, _, _, err = minio.Core{Client: s.r.Client}.GetObject(ctx, s.r.Bucket, s.r.Prefix+item.Path, minio.GetObjectOptions{})
		return err
	})
	return content, err
}

func (s s3Source) Put(ctx context.Context, item Item, content io.Reader) (Item, error) {
	key, tried := s.r.Prefix+item.Path, error(nil)
	err := s.r.Do(ctx, func() error {
		if tried != nil {
			seeker, ok := content.(io.Seeker)
			if !ok {
				return tried
			}
			if _, err := seeker.Seek(0, io.SeekStart); err != nil {
				return err
			}
		}
		var made minio.UploadInfo
		made, tried = s.r.Client.PutObject(ctx, s.r.Bucket, key, content, item.Size, minio.PutObjectOptions{
			ContentType: mime.TypeByExtension(path.Ext(key)), DisableMultipart: true,
		})
		item = Item{Path: item.Path, Size: item.Size, Version: made.ETag, ID: key}
		return tried
	})
	return item, err
}

func (s s3Source) Delete(ctx context.Context, item Item) error {
	return s.r.Do(ctx, func() error {
		return s.r.Client.RemoveObject(ctx, s.r.Bucket, s.r.Prefix+item.Path, minio.RemoveObjectOptions{})
	})
}

func (s s3Source) Close() error {
	s.r.Close()
	return nil
}
