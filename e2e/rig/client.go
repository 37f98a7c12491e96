package rig

// Protocol is a way to reach a session. For one that a kernel mounts, the name is that of `mount-cmd --proto`.
type Protocol string

// The protocols.
const (
	P9   Protocol = "9p"
	NFS3 Protocol = "nfs3"
	NFS4 Protocol = "nfs4" // only a kernel's: it has no Client
	S3   Protocol = "s3"
)

// Client is what the clients of all protocols can do. Paths start at the
// session's root. No client caches, retries or reconnects, so a call that
// returns nil is one that the server acknowledged. A refusal is a
// syscall.Errno on 9P and NFS, and a minio.ErrorResponse on S3.
type Client interface {
	ReadFile(path string) ([]byte, error)
	// WriteFile makes or replaces a file in a directory that exists. It asks for no sync.
	WriteFile(path string, data []byte) error
	Mkdir(path string) error
	Remove(path string) error
	Rename(from, to string) error
	Close() error
}

// Linker is a Client whose protocol has links.
type Linker interface {
	Link(existing, name string) error
	Symlink(target, name string) error
}

// Dial connects to the server with a key.
func (s *Server) Dial(protocol Protocol, key Access) (Client, error) {
	switch protocol {
	case P9:
		return DialP9(s.Listen.P9, key.Export)
	case NFS3:
		return DialNFS(s.Listen.NFS, key.Export)
	case S3:
		return DialS3(s.Listen.S3, key.S3.Bucket, key.S3.AccessKey, key.S3.SecretKey)
	}
	panic("no client for " + protocol)
}
