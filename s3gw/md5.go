package s3gw

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
)

// Where rclone and s3cmd look for the MD5 of an object whose ETag is not one.
const (
	rcloneMD5Field = userPrefix + "md5chksum"
	s3cmdField     = userPrefix + "s3cmd-attrs"
)

// maxMD5Size is about what can be hashed before those clients time out.
const maxMD5Size = 128 << 30

// contentID names content across buckets. An opaque digest is unique only within its tree.
type contentID struct {
	fsid   uint64
	digest vfs.Digest
}

// md5Field returns the field from which this client would take an MD5, or "".
func (r *request) md5Field() string {
	switch agent := r.header("User-Agent"); {
	case strings.HasPrefix(agent, "rclone"):
		return rcloneMD5Field
	case strings.HasPrefix(agent, "s3cmd"), agent == "" && r.header("Accept-Encoding") == "identity":
		// s3cmd is known by what Python's http.client sends when left alone.
		return s3cmdField
	}
	return ""
}

// offerMD5 gives rclone and s3cmd the MD5 of a file that has none. Without it
// they silently skip an edit that kept the size. No other client's HEAD reads data.
func (r *request) offerMD5(o *object) error {
	name := r.md5Field()
	if name == "" || o.Digest.Parts == 0 || o.Size > maxMD5Size {
		return nil
	}
	if _, stored := o.meta.get(name); stored {
		return nil
	}
	id := contentID{r.bucket.export.Credentials.FSID, o.Digest}
	sum, ok := r.gateway.md5s.GetIfPresent(id)
	if !ok {
		computed, err := r.hashOf(r.bucket, &o.Attr, byteRange{0, o.Size}, md5.New())
		if err != nil {
			return err
		}
		sum = [md5.Size]byte(computed)
		r.gateway.md5s.Set(id, sum)
	}
	value := base64.StdEncoding.EncodeToString(sum[:])
	if name == s3cmdField {
		value = "md5:" + hex.EncodeToString(sum[:])
	}
	o.meta.fields = append(o.meta.fields, field{name, value})
	return nil
}
