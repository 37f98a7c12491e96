package s3gw

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
)

// conditions are the preconditions of RFC 9110, section 13.1.
type conditions struct{ match, noneMatch, modifiedSince, unmodifiedSince string }

func (r *request) conditions() conditions {
	return conditions{r.header("If-Match"), r.header("If-None-Match"), r.header("If-Modified-Since"), r.header("If-Unmodified-Since")}
}

func (r *request) sourceConditions() conditions {
	const p = "X-Amz-Copy-Source-"
	return conditions{r.header(p + "If-Match"), r.header(p + "If-None-Match"), r.header(p + "If-Modified-Since"), r.header(p + "If-Unmodified-Since")}
}

// isETag reports whether tag, quoted or bare, is the digest's.
func isETag(tag string, digest vfs.Digest) bool {
	return strings.Trim(tag, ` "`) == string(appendETag(make([]byte, 0, 48), digest))
}

func matchesETag(list string, digest vfs.Digest) bool {
	for tag := range strings.SplitSeq(list, ",") {
		if tag = strings.TrimSpace(tag); tag == "*" || isETag(strings.TrimPrefix(tag, "W/"), digest) {
			return true
		}
	}
	return false
}

// secondsSince returns how long after an HTTP date the node was modified.
func secondsSince(date string, a *vfs.Attr) (seconds int64, valid bool) {
	if date == "" {
		return 0, false
	}
	t, err := http.ParseTime(date)
	return a.Mtime.Time().Unix() - t.Unix(), err == nil
}

// check returns errPrecondition, or unchanged if the client has this version already.
func (c conditions) check(a *vfs.Attr, unchanged error) error {
	if c.match != "" {
		if !matchesETag(c.match, a.Digest) {
			return errPrecondition
		}
	} else if seconds, ok := secondsSince(c.unmodifiedSince, a); ok && seconds > 0 {
		return errPrecondition
	}
	if c.noneMatch != "" {
		if matchesETag(c.noneMatch, a.Digest) {
			return unchanged
		}
	} else if seconds, ok := secondsSince(c.modifiedSince, a); ok && seconds <= 0 {
		return unchanged
	}
	return nil
}

// checkWrite checks a write over old, which is nil if there is no such object.
func (c conditions) checkWrite(old *vfs.Attr) error {
	switch {
	case old != nil:
		c.modifiedSince = ""
		return c.check(old, errPrecondition)
	case c.match != "":
		return errNoSuchKey
	}
	return nil
}

// version returns what a write must find in place for the conditions to still hold.
func (c conditions) version(old *vfs.Attr) vfs.Version {
	if c == (conditions{}) {
		return vfs.Version{Ino: old.Ino}
	}
	return old.Version()
}

// byteRange is a run of an object's bytes.
type byteRange struct{ off, length uint64 }

// rangeSpec is one range as it was written. A bound that was left out is -1.
type rangeSpec struct{ first, last int64 }

func parseRange(header string) (rangeSpec, bool) {
	spec, hasUnit := strings.CutPrefix(header, "bytes=")
	first, last, hasDash := strings.Cut(spec, "-")
	valid := hasUnit && hasDash && spec != "-" && strings.Trim(first+last, "0123456789") == ""
	bound := func(digits string) int64 {
		if digits == "" {
			return -1
		}
		n, _ := strconv.ParseInt(digits, 10, 64) // too large is as good as the largest
		return n
	}
	s := rangeSpec{bound(first), bound(last)}
	return s, valid && (s.last < 0 || s.first <= s.last)
}

// within returns the bytes that s selects of an object of that size.
func (s rangeSpec) within(size uint64) (byteRange, error) {
	off, end := uint64(s.first), size
	if s.first < 0 {
		off = size - min(size, uint64(s.last))
	} else if s.last >= 0 {
		end = min(size, uint64(s.last)+1)
	}
	if off >= end {
		return byteRange{}, errInvalidRange
	}
	return byteRange{off, end - off}, nil
}
