package s3gw

import (
	"context"
	"errors"
	"net/http"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// apiError is a failure that the client is told about.
type apiError struct {
	status        int
	code, message string
}

func (e *apiError) Error() string { return e.code + ": " + e.message }

// because returns e with a more exact message.
func (e *apiError) because(message string) *apiError { return &apiError{e.status, e.code, message} }

var (
	errAccessDenied      = &apiError{403, "AccessDenied", "Access Denied"}
	errBadAccessKey      = &apiError{403, "InvalidAccessKeyId", "The access key is unknown, or was withdrawn."}
	errBadAuthorization  = &apiError{400, "AuthorizationHeaderMalformed", "The Authorization header is malformed."}
	errBadBucketName     = &apiError{400, "InvalidBucketName", "A bucket's name is 3 to 63 lower-case letters, digits and hyphens."}
	errBadDigest         = &apiError{400, "BadDigest", "The content does not match its checksum."}
	errBadPresign        = &apiError{400, "AuthorizationQueryParametersError", "The signature's query parameters are missing or malformed."}
	errBadSHA256         = &apiError{400, "XAmzContentSHA256Mismatch", "The content does not match x-amz-content-sha256."}
	errBadSignature      = &apiError{403, "SignatureDoesNotMatch", "The signature does not match. Check the secret key."}
	errBadStorageClass   = &apiError{400, "InvalidStorageClass", "The only storage class is STANDARD."}
	errBadTrailer        = &apiError{400, "MalformedTrailerError", "The trailer is malformed, or is not what x-amz-trailer declares."}
	errBucketNotEmpty    = &apiError{409, "BucketNotEmpty", "The session holds work that is in no commit. Commit it, or close it with --discard."}
	errContended         = &apiError{503, "SlowDown", "The key kept changing during the request. Try again."}
	errDiskFull          = &apiError{507, "InsufficientStorage", "The server's disk is full."}
	errExpired           = errAccessDenied.because("Request has expired")
	errIncompleteBody    = &apiError{400, "IncompleteBody", "The body does not have the length or the framing that the request declares."}
	errInternal          = &apiError{500, "InternalError", "The server failed. Its log has the cause."}
	errInvalidArgument   = &apiError{400, "InvalidArgument", "Invalid Argument"}
	errInvalidDigest     = &apiError{400, "InvalidDigest", "Content-MD5 is not an MD5 in base64."}
	errInvalidPart       = &apiError{400, "InvalidPart", "A part is missing, or has another ETag or checksum."}
	errInvalidPartOrder  = &apiError{400, "InvalidPartOrder", "The parts are not in ascending order."}
	errInvalidRange      = &apiError{416, "InvalidRange", "The requested range is not satisfiable"}
	errInvalidRequest    = &apiError{400, "InvalidRequest", "Invalid Request"}
	errKeyConflict       = &apiError{409, "KeyConflict", "A directory, symlink or special file has this name."}
	errKeyTooLong        = &apiError{400, "KeyTooLongError", "A key has at most 4096 bytes, and 255 between slashes."}
	errMalformedXML      = &apiError{400, "MalformedXML", "The XML is malformed, or does not fit the schema."}
	errMetadataTooLarge  = &apiError{400, "MetadataTooLarge", "An object's metadata has at most 8 KiB."}
	errMethodNotAllowed  = &apiError{405, "MethodNotAllowed", "The method is not allowed on this resource."}
	errNoLength          = &apiError{411, "MissingContentLength", "The request must give the length of its content."}
	errNoSuchBucket      = &apiError{404, "NoSuchBucket", "The specified bucket does not exist"}
	errNoSuchKey         = &apiError{404, "NoSuchKey", "The specified key does not exist."}
	errNoSuchUpload      = &apiError{404, "NoSuchUpload", "The upload does not exist. It may have been completed or aborted, or have expired."}
	errNoSuchVersion     = &apiError{404, "NoSuchVersion", "The only version of an object is null."}
	errNotImplemented    = &apiError{501, "NotImplemented", "The gateway lacks this operation."}
	errNotModified       = &apiError{304, "NotModified", "Not Modified"}
	errParentIsFile      = errKeyConflict.because("A part of the key before a slash names something that is not a directory.")
	errPartTooSmall      = &apiError{400, "EntityTooSmall", "Every part but the last must have at least 5 MiB."}
	errPrecondition      = &apiError{412, "PreconditionFailed", "At least one of the pre-conditions you specified did not hold"}
	errQuota             = &apiError{403, "QuotaExceeded", "The session's quota does not have room for this."}
	errReadOnly          = errAccessDenied.because("The key, the session or the server is read-only.")
	errRefusedByRule     = errAccessDenied.because("A rule of the workspace forbids this.")
	errSkewed            = &apiError{403, "RequestTimeTooSkewed", "The request's time is more than 15 minutes from the server's."}
	errTooLarge          = &apiError{400, "EntityTooLarge", "The content is larger than the gateway or a rule of the workspace allows."}
	errTooManyUploads    = errInvalidRequest.because("The bucket has too many uploads in progress. Complete or abort some.")
	errUnsupportedScheme = errInvalidRequest.because("The authorization mechanism you have provided is not supported. Please use AWS4-HMAC-SHA256.")
)

// translate returns what the client is told about err, and logs what is unexpected.
func (r *request) translate(err error) *apiError {
	if known, ok := errors.AsType[*apiError](err); ok {
		return known
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.EROFS:
		return errReadOnly
	case syscall.EACCES, syscall.EPERM:
		return errRefusedByRule
	case syscall.EFBIG:
		return errTooLarge
	case syscall.ENAMETOOLONG:
		return errKeyTooLong
	case syscall.ENOSPC:
		return errDiskFull
	case syscall.EDQUOT:
		return errQuota
	}
	switch {
	case r.bucket.fs != nil && r.bucket.withdrawn():
		return r.gone()
	case raced(err), errors.Is(err, context.Canceled):
		return errContended
	}
	r.gateway.log.Error("S3 request failed", "method", r.Method, "bucket", r.bucketName, "key", r.key, "id", r.id, "error", err)
	return errInternal
}

// gone is the answer for a session that was closed, or a key that was rotated.
func (r *request) gone() *apiError {
	if r.export == nil {
		return errNoSuchBucket
	}
	return errBadAccessKey
}

// absent reports whether err means that a name or a node is not there.
func absent(err error) bool { return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ESTALE) }

// raced reports whether err means that another writer changed what was just looked up.
func raced(err error) bool {
	return absent(err) || errors.Is(err, vfs.ErrChanged) || errors.Is(err, syscall.EEXIST) || errors.Is(err, syscall.EISDIR)
}

// maxTries bounds retry. A try only fails because another writer got ahead.
const maxTries = 256

// retry repeats a step for as long as it loses races.
func retry(step func() error) error {
	err := step()
	for tries := 1; tries < maxTries && raced(err); tries++ {
		err = step()
	}
	return err
}

func (r *request) fail(err error) {
	e := r.translate(err)
	if r.Method == http.MethodHead || e.status == http.StatusNotModified {
		r.respond(e.status)
		return
	}
	d := r.gateway.newDocument("Error", "")
	d.text("Code", e.code)
	d.text("Message", e.message)
	d.text("Resource", string(appendEscaped(nil, r.URL.Path, keepSlash)))
	d.text("RequestId", r.id)
	r.send(e.status, d)
}
