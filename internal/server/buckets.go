package server

import (
	"context"
	"errors"
	"io/fs"
	"syscall"

	"github.com/wsfsd/wsfsd/s3gw"
	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
)

// buckets is what the --all key opens: every session, as a bucket.
type buckets struct{ *server }

func (b buckets) Credentials() vfs.Credentials { return b.admin.credentials() }

func (b buckets) Buckets() []s3gw.Bucket {
	var all []s3gw.Bucket
	for _, sn := range b.sessions.List() {
		all = append(all, s3gw.Bucket{Name: sn.Name(), Created: sn.Info().Created})
	}
	return all
}

func (b buckets) Bucket(name string) (*vfs.Export, bool) {
	sn, err := b.sessions.Get(name)
	if err != nil {
		return nil, false
	}
	return sn.Export(false), true
}

// CreateBucket starts the session on the first workspace, since S3 has no way to name one.
func (b buckets) CreateBucket(ctx context.Context, name string) error {
	if b.ReadOnly {
		return syscall.EROFS
	}
	_, err := b.sessions.New(ctx, name, session.Settings{Workspace: b.workspaces[0].Name(), Owner: ownUser()})
	if err == nil {
		b.Logger.Info("started a session", "session", name, "by", "s3")
	}
	return bucketError(err)
}

func (b buckets) DeleteBucket(ctx context.Context, name string) error {
	sn, err := b.sessions.Get(name)
	switch {
	case err != nil:
		return bucketError(err)
	case b.ReadOnly:
		return syscall.EROFS
	}
	if err = sn.Close(ctx, false); err == nil {
		b.closed(sn)
		b.Logger.Info("closed a session", "session", name, "by", "s3")
	}
	return bucketError(err)
}

func bucketError(err error) error {
	_, unsaved := errors.AsType[*session.UnsavedError](err)
	switch {
	case unsaved:
		return syscall.ENOTEMPTY
	case errors.Is(err, session.ErrNotFound):
		return fs.ErrNotExist
	case errors.Is(err, session.ErrExists):
		return fs.ErrExist
	case errors.Is(err, session.ErrBadName):
		return fs.ErrInvalid
	case errors.Is(err, session.ErrReadOnly):
		return syscall.EROFS
	}
	return err
}
