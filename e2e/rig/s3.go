package rig

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// Region is the region that S3 clients sign for.
const Region = "us-east-1"

// S3Client is minio-go on one bucket.
type S3Client struct {
	*minio.Client
	Bucket    string
	transport *http.Transport
}

// DialS3 returns a client of the server at addr. It sends nothing yet.
func DialS3(addr, bucket, accessKey, secretKey string) (*S3Client, error) {
	transport := &http.Transport{MaxIdleConnsPerHost: 32, DisableCompression: true}
	client, err := minio.New(addr, &minio.Options{
		Creds:      credentials.NewStaticV4(accessKey, secretKey, ""),
		Region:     Region,
		Transport:  transport,
		MaxRetries: 1,
	})
	return &S3Client{client, bucket, transport}, err
}

// ReadFile implements Client.
func (c *S3Client) ReadFile(path string) ([]byte, error) {
	object, err := c.GetObject(context.Background(), c.Bucket, path, minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return io.ReadAll(object)
}

// WriteFile implements Client.
func (c *S3Client) WriteFile(path string, data []byte) error {
	_, err := c.PutObject(context.Background(), c.Bucket, path, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
	return err
}

// Mkdir implements Client.
func (c *S3Client) Mkdir(path string) error { return c.WriteFile(path+"/", nil) }

// Remove implements Client.
func (c *S3Client) Remove(path string) error {
	return c.RemoveObject(context.Background(), c.Bucket, path, minio.RemoveObjectOptions{})
}

// Rename implements Client, by a copy and a delete.
func (c *S3Client) Rename(from, to string) error {
	_, err := c.CopyObject(context.Background(),
		minio.CopyDestOptions{Bucket: c.Bucket, Object: to}, minio.CopySrcOptions{Bucket: c.Bucket, Object: from})
	if err != nil {
		return err
	}
	return c.Remove(from)
}

// Close implements Client.
func (c *S3Client) Close() error {
	c.transport.CloseIdleConnections()
	return nil
}
