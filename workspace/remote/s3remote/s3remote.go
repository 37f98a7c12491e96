// Package s3remote reaches a prefix of an S3 bucket. Keys come from named
// variables alone: no file and no instance metadata service is asked.
package s3remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/wsfsd/wsfsd/workspace/remote"
)

var (
	// ErrNoKey means that the bucket has no such object.
	ErrNoKey = errors.New("no such object")
	// ErrCondition means that If-Match or If-None-Match did not hold, or that another such write came between.
	ErrCondition = errors.New("the object has changed")
)

// Location is a parsed s3://bucket/prefix.
type Location struct {
	Bucket string
	Prefix string // "" or ending in a slash
}

// Is reports whether a location is meant for this package.
func Is(location string) bool { return strings.HasPrefix(strings.ToLower(location), "s3:") }

// Parse reads s3://bucket/prefix. As for the aws command, the prefix is not percent-decoded.
func Parse(location string) (Location, error) {
	const scheme = "s3://"
	if !strings.HasPrefix(strings.ToLower(location), scheme) {
		return Location{}, errors.New("an S3 location has the form s3://bucket/prefix")
	}
	bucket, prefix, _ := strings.Cut(location[len(scheme):], "/")
	if s3utils.CheckValidBucketNameStrict(bucket) != nil { // It is not shown, since it may hold keys.
		return Location{}, errors.New("in s3://bucket/prefix, a bucket is 3 to 63 lower-case letters, digits, dots and hyphens: the endpoint and the keys are given apart")
	}
	if prefix = strings.TrimSuffix(prefix, "/"); prefix == "" {
		return Location{Bucket: bucket}, nil
	}
	if path.Clean("/"+prefix) != "/"+prefix || s3utils.CheckValidObjectName(prefix) != nil {
		return Location{}, fmt.Errorf(`the prefix %.100q is too long, or has an empty, "." or ".." part`, prefix)
	}
	return Location{bucket, prefix + "/"}, nil
}

func (l Location) String() string { return strings.TrimSuffix("s3://"+l.Bucket+"/"+l.Prefix, "/") }

// ParseEndpoint reads the URL of an S3 service.
func ParseEndpoint(endpoint string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(endpoint))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return nil, errors.New("an S3 endpoint has the form https://HOST or http://HOST:PORT, with no bucket or keys")
	}
	return u, nil
}

// Remote is a client for one Location. Its own calls make one try: run them in Do.
type Remote struct {
	Location
	Client *minio.Client
	http   *http.Client
}

// Open makes no request.
func Open(location string, access remote.Access) (*Remote, error) {
	at, err := Parse(location)
	if err != nil {
		return nil, err
	}
	endpoint := cmp.Or(access.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	if endpoint == "" {
		return nil, fmt.Errorf("%s has no endpoint: give one, or set AWS_ENDPOINT_URL (for Amazon, to https://s3.REGION.amazonaws.com)", at)
	}
	u, err := ParseEndpoint(endpoint)
	if err != nil {
		return nil, err
	}
	keys, err := readKeys(access)
	if err != nil {
		return nil, fmt.Errorf("the keys of %s: %w", at, err)
	}
	r := &Remote{Location: at, http: remote.NewClient()}
	r.Client, err = minio.New(u.Host, &minio.Options{
		Creds: keys, Secure: u.Scheme == "https", Transport: r.http.Transport, MaxRetries: 1,
		Region: cmp.Or(access.Region, s3utils.GetRegionFromURL(*u), strings.TrimSpace(os.Getenv("AWS_REGION")), "us-east-1"),
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func readKeys(a remote.Access) (*credentials.Credentials, error) {
	if a.AccessKeyEnv+a.SecretKeyEnv+a.SessionTokenEnv == "" && os.Getenv("AWS_SESSION_TOKEN") != "" {
		a.SessionTokenEnv = "AWS_SESSION_TOKEN"
	}
	id, idErr := remote.Secret(cmp.Or(a.AccessKeyEnv, "AWS_ACCESS_KEY_ID"))
	secret, secretErr := remote.Secret(cmp.Or(a.SecretKeyEnv, "AWS_SECRET_ACCESS_KEY"))
	token, err := "", cmp.Or(idErr, secretErr)
	if a.SessionTokenEnv != "" && err == nil {
		token, err = remote.Secret(a.SessionTokenEnv)
	}
	return credentials.NewStaticV4(id, secret, token), err
}

// Close drops idle connections.
func (r *Remote) Close() { r.http.CloseIdleConnections() }

// Do runs requests, again if the service is unavailable. Its error wraps ErrNoKey,
// ErrCondition, remote.ErrRefused or remote.ErrUnavailable where one applies.
// After ErrCondition, an earlier try of the same write may be what changed the object.
func (r *Remote) Do(ctx context.Context, requests func() error) error {
	err := remote.Retry(ctx, func() error { return classify(ctx, requests()) })
	if err != nil {
		return fmt.Errorf("%s: %w", r.Location, err)
	}
	return nil
}

func classify(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	e, answered := errors.AsType[minio.ErrorResponse](err)
	_, broken := errors.AsType[net.Error](err)
	_, local := errors.AsType[*os.PathError](err)
	switch {
	case !answered && !local && (broken || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)):
		return remote.Unavailable(ctx, err)
	case !answered:
		return err
	case e.Code == minio.NoSuchKey:
		return ErrNoKey
	case e.StatusCode == http.StatusPreconditionFailed, e.Code == "ConditionalRequestConflict":
		return ErrCondition
	case remote.IsTransient(e.StatusCode), e.Code == "RequestTimeout":
		return remote.Unavailable(ctx, err)
	}
	return fmt.Errorf("%w: %s (%s)", remote.ErrRefused, e.Error(), e.Code)
}
