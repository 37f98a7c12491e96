package s3gw

import (
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

const region = "us-east-1"

// visibleBuckets returns the buckets that the request's key opens.
func (r *request) visibleBuckets() (_ []Bucket, err error) {
	if r.export == nil {
		return r.gateway.admin.Buckets(), nil
	}
	if r.bucket, err = r.open(r.export.Name); err != nil {
		return nil, err
	}
	// Nothing moves the root's atime unless it is asked to.
	root, err := r.bucket.fs.GetAttr(r.bucket.caller, vfs.Root)
	return []Bucket{{r.export.Name, root.Atime.Time()}}, err
}

func (r *request) listBuckets() error {
	buckets, err := r.visibleBuckets()
	if err != nil {
		return err
	}
	room, err := r.query.count("max-buckets", len(buckets)+1)
	if err != nil || room == 0 {
		return errInvalidArgument.because("max-buckets must be a number from 1 up.")
	}
	prefix, last := r.query.get("prefix"), r.query.get("continuation-token")
	d := r.result("ListAllMyBucketsResult")
	d.owner("Owner")
	d.open("Buckets")
	for _, b := range buckets {
		if b.Name <= last || !strings.HasPrefix(b.Name, prefix) {
			continue
		}
		if room--; room < 0 {
			break
		}
		d.open("Bucket")
		d.text("Name", b.Name)
		d.time("CreationDate", vfs.TimeOf(b.Created))
		d.close("Bucket")
		last = b.Name
	}
	d.close("Buckets")
	if room < 0 {
		d.text("ContinuationToken", last)
	}
	if prefix != "" {
		d.text("Prefix", prefix)
	}
	return r.reply(d)
}

func (r *request) headBucket() error {
	r.set("X-Amz-Bucket-Region", region)
	r.respond(http.StatusOK)
	return nil
}

// createBucket succeeds on a bucket that the key already opens, as it does in
// us-east-1. rclone calls it before it writes.
func (r *request) createBucket() (err error) {
	if err := r.refuseUnsupported(); err != nil {
		return err
	}
	if r.export != nil {
		if err := r.admit(onBucket); err != nil {
			return err
		}
	}
	// The body can only name a region, and all are alike here.
	if _, err := r.readBody(); err != nil {
		return err
	}
	if r.export == nil {
		err = r.gateway.admin.CreateBucket(r.Context(), r.bucketName)
	}
	switch {
	case errors.Is(err, fs.ErrInvalid):
		return errBadBucketName
	case err != nil && !errors.Is(err, fs.ErrExist):
		return err
	}
	r.set("Location", string(appendEscaped([]byte("/"), r.bucketName, escapeSlash)))
	r.respond(http.StatusOK)
	return nil
}

func (r *request) deleteBucket() error {
	if r.export != nil {
		return errAccessDenied.because("A session's own key cannot close it.")
	}
	switch err := r.gateway.admin.DeleteBucket(r.Context(), r.bucketName); {
	case errors.Is(err, syscall.ENOTEMPTY):
		return errBucketNotEmpty
	case errors.Is(err, fs.ErrNotExist):
		return errNoSuchBucket
	case err != nil:
		return err
	}
	r.respond(http.StatusNoContent)
	return nil
}
