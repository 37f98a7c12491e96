package s3gw

import (
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/wsfsd/wsfsd/vfs"
)

// resource is what a request's path names.
type resource uint8

const (
	onService resource = iota
	onBucket
	onObject
)

type route struct {
	method      string
	on          resource
	subresource string
	copies      bool // has x-amz-copy-source
}

type operation struct {
	name  string
	run   func(*request) error
	count atomic.Uint64
}

func newRoutes() map[route]*operation {
	routes := map[route]*operation{
		{http.MethodPut, onObject, "", true}:         {name: "CopyObject", run: (*request).copyObject},
		{http.MethodPut, onObject, "uploadId", true}: {name: "UploadPartCopy", run: (*request).uploadPartCopy},
	}
	add := func(method string, on resource, subresource, name string, run func(*request) error) {
		routes[route{method, on, subresource, false}] = &operation{name: name, run: run}
	}
	add(http.MethodGet, onService, "", "ListBuckets", (*request).listBuckets)

	add(http.MethodPut, onBucket, "", "CreateBucket", (*request).createBucket)
	add(http.MethodHead, onBucket, "", "HeadBucket", (*request).headBucket)
	add(http.MethodDelete, onBucket, "", "DeleteBucket", (*request).deleteBucket)
	add(http.MethodGet, onBucket, "", "ListObjects", (*request).listObjects)
	add(http.MethodGet, onBucket, "list-type", "ListObjectsV2", (*request).listObjectsV2)
	add(http.MethodGet, onBucket, "versions", "ListObjectVersions", (*request).listObjectVersions)
	add(http.MethodGet, onBucket, "uploads", "ListMultipartUploads", (*request).listMultipartUploads)
	add(http.MethodPost, onBucket, "delete", "DeleteObjects", (*request).deleteObjects)
	add(http.MethodGet, onBucket, "acl", "GetBucketAcl", (*request).getACL)
	add(http.MethodPut, onBucket, "acl", "PutBucketAcl", (*request).putACL)
	add(http.MethodGet, onBucket, "location", "GetBucketLocation", emptyAnswer("LocationConstraint"))
	add(http.MethodGet, onBucket, "versioning", "GetBucketVersioning", emptyAnswer("VersioningConfiguration"))
	add(http.MethodGet, onBucket, "tagging", "GetBucketTagging", notConfigured("NoSuchTagSet"))
	add(http.MethodGet, onBucket, "policy", "GetBucketPolicy", notConfigured("NoSuchBucketPolicy"))
	add(http.MethodGet, onBucket, "cors", "GetBucketCors", notConfigured("NoSuchCORSConfiguration"))
	add(http.MethodGet, onBucket, "lifecycle", "GetBucketLifecycleConfiguration", notConfigured("NoSuchLifecycleConfiguration"))
	add(http.MethodGet, onBucket, "object-lock", "GetObjectLockConfiguration", notConfigured("ObjectLockConfigurationNotFoundError"))

	add(http.MethodGet, onObject, "", "GetObject", (*request).getObject)
	add(http.MethodHead, onObject, "", "HeadObject", (*request).getObject)
	add(http.MethodPut, onObject, "", "PutObject", (*request).putObject)
	add(http.MethodDelete, onObject, "", "DeleteObject", (*request).deleteObject)
	add(http.MethodGet, onObject, "attributes", "GetObjectAttributes", (*request).getObjectAttributes)
	add(http.MethodGet, onObject, "acl", "GetObjectAcl", (*request).getACL)
	add(http.MethodPut, onObject, "acl", "PutObjectAcl", (*request).putACL)
	add(http.MethodGet, onObject, "tagging", "GetObjectTagging", (*request).getObjectTagging)
	add(http.MethodPost, onObject, "uploads", "CreateMultipartUpload", (*request).createMultipartUpload)
	add(http.MethodPut, onObject, "uploadId", "UploadPart", (*request).uploadPart)
	add(http.MethodGet, onObject, "uploadId", "ListParts", (*request).listParts)
	add(http.MethodPost, onObject, "uploadId", "CompleteMultipartUpload", (*request).completeMultipartUpload)
	add(http.MethodDelete, onObject, "uploadId", "AbortMultipartUpload", (*request).abortMultipartUpload)
	return routes
}

func (r *request) serve() (err error) {
	if r.query, err = parseQuery(r.URL.RawQuery); err != nil {
		return err
	}
	if err := r.authenticate(); err != nil {
		return err
	}
	to, err := r.route()
	if err != nil {
		return err
	}
	op := r.gateway.routes[to]
	switch {
	case op == nil && (to.subresource != "" || to.copies || r.Method == http.MethodPost):
		return errNotImplemented
	case op == nil:
		return errMethodNotAllowed
	}
	op.count.Add(1)
	// CreateBucket is the one operation on a bucket that need not exist.
	if to.on != onService && to != (route{method: http.MethodPut, on: onBucket}) {
		if err := r.admit(to.on); err != nil {
			return err
		}
	}
	return op.run(r)
}

func (r *request) reads() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func (r *request) route() (route, error) {
	to := route{method: r.Method, on: onObject, copies: r.Header["X-Amz-Copy-Source"] != nil}
	switch {
	case r.key == "" && r.bucketName == "":
		to.on = onService
	case r.key == "":
		to.on = onBucket
	}
	for _, p := range r.query {
		// A write with a parameter that is unknown here must never be taken
		// for a write to the object. A read may carry anything.
		if isSubresource(p.name) || !r.reads() && !r.isWriteOption(p.name) {
			if to.subresource != "" {
				return route{}, errNotImplemented
			}
			to.subresource = p.name
		}
	}
	return to, nil
}

func isSubresource(name string) bool {
	switch name {
	case "abac", "accelerate", "acl", "analytics", "attributes", "cors", "delete", "encryption", "intelligent-tiering",
		"inventory", "legal-hold", "lifecycle", "list-type", "location", "logging", "metadataConfiguration",
		"metadataTable", "metrics", "notification", "object-lock", "ownershipControls", "policy", "policyStatus",
		"publicAccessBlock", "replication", "requestPayment", "restore", "retention", "select", "session", "tagging",
		"torrent", "uploadId", "uploads", "versioning", "versions", "website":
		return true
	}
	return false
}

func (r *request) isWriteOption(name string) bool {
	switch name {
	case "x-id", "versionId", "AWSAccessKeyId", "Expires", "Signature":
		return true
	case "partNumber":
		return r.query.has("uploadId")
	}
	return r.presigned && isHeaderParam(name)
}

// admit opens the bucket, and refuses what no operation on it could serve.
func (r *request) admit(on resource) (err error) {
	if r.bucket, err = r.open(r.bucketName); err != nil {
		return err
	}
	if on == onObject {
		if err := checkKey(r.key); err != nil {
			return err
		}
	}
	if err := checkVersion(r.query.get("versionId")); err != nil || r.reads() {
		return err
	}
	// Removing a read-only session writes nothing to it.
	if vfs.IsReadOnly(r.bucket.fs) && (on == onObject || r.Method != http.MethodDelete) {
		return errReadOnly
	}
	return r.refuseUnsupported()
}

func checkVersion(id string) error {
	if id != "" && id != "null" {
		return errNoSuchVersion
	}
	return nil
}

// refuseUnsupported stops a write that asks for something which it would not
// get. Other unknown x-amz- headers are normal.
func (r *request) refuseUnsupported() error {
	for name, values := range r.Header {
		feature, ok := strings.CutPrefix(name, "X-Amz-")
		if !ok || values[0] == "" {
			continue
		}
		switch value := values[0]; {
		case feature == "Storage-Class" && value != storageClass:
			return errBadStorageClass
		case feature == "Acl" && value != "private" && !strings.HasPrefix(value, "bucket-owner-"),
			feature == "Bucket-Object-Lock-Enabled" && strings.EqualFold(value, "true"),
			feature == "Tagging", feature == "Write-Offset-Bytes", feature == "Website-Redirect-Location",
			strings.HasPrefix(feature, "Grant-"), strings.HasPrefix(feature, "If-Match-"),
			strings.HasPrefix(feature, "Object-Lock-"), strings.HasPrefix(feature, "Server-Side-Encryption"):
			return errNotImplemented.because("The gateway lacks what " + strings.ToLower(name) + " asks for.")
		}
	}
	return nil
}
