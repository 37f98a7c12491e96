package s3gw

import (
	"net/http"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
)

// identity is what a valid signature establishes.
type identity struct {
	export      *vfs.Export // nil for the admin key
	presigned   bool
	payloadHash string // as in x-amz-content-sha256
	signer      signer // of the chunks; zero for Signature V2
}

func (r *request) authenticate() error {
	authorization := r.header("Authorization")
	v4, v2 := r.query.has("X-Amz-Algorithm"), r.query.has("AWSAccessKeyId")
	r.presigned = v4 || v2
	switch {
	case v4 && v2, r.presigned && authorization != "":
		return errInvalidArgument.because("Only one auth mechanism allowed.")
	case v4:
		return r.verifyQueryV4()
	case v2:
		return r.verifyQueryV2()
	case authorization == "":
		return errAccessDenied
	}
	return r.verifyHeaderV4(authorization)
}

// findSecret returns the secret of an access key, and notes what the key opens.
func (r *request) findSecret(accessKey string) (string, error) {
	if e, ok := r.gateway.exports.ByAccessKey(accessKey); ok {
		r.export = e
		return e.Credentials.SecretKey, nil
	}
	if admin := r.gateway.admin; admin != nil {
		if c := admin.Credentials(); c.AccessKey == accessKey {
			return c.SecretKey, nil
		}
	}
	return "", errBadAccessKey
}

// open returns a bucket, if the request's key opens it. A session's key gets
// the same refusal for every other name, whether or not that exists.
func (r *request) open(name string) (bucket, error) {
	e := r.export
	if e == nil {
		var ok bool
		if e, ok = r.gateway.admin.Bucket(name); !ok {
			return bucket{}, errNoSuchBucket
		}
	} else if e.Name != name {
		return bucket{}, errAccessDenied
	}
	b := newBucket(e)
	if b.withdrawn() {
		return bucket{}, r.gone()
	}
	return b, nil
}

// isHeaderParam reports whether a presigned URL's parameter stands for a header.
func isHeaderParam(name string) bool {
	return len(name) > 6 && strings.EqualFold(name[:6], "x-amz-") || name == "content-type" || name == "content-md5"
}

// adoptHeaderParams turns into headers those that an SDK moved into the query.
func (r *request) adoptHeaderParams() {
	r.Request = r.Clone(r.Context())
	for _, p := range r.query {
		if name := http.CanonicalHeaderKey(p.name); isHeaderParam(p.name) && r.Header[name] == nil {
			r.Header[name] = []string{p.value}
		}
	}
}
