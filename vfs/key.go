package vfs

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"encoding/hex"
	"log/slog"
)

// Key is the secret that opens one tree on every protocol.
type Key [sha256.Size]byte

// NewKey returns a random key.
func NewKey() Key {
	var k Key
	rand.Read(k[:])
	return k
}

// ReadOnly returns the key of the read-only view. It does not reveal k.
func (k Key) ReadOnly() Key { return k.derive("read-only") }

// LogValue keeps keys out of logs.
func (Key) LogValue() slog.Value { return slog.StringValue("[key]") }

func (k Key) derive(purpose string) Key {
	mac := hmac.New(sha256.New, k[:])
	mac.Write([]byte(purpose))
	return Key(mac.Sum(nil))
}

// HandleSecret is the part of an NFS file handle that opens an export.
type HandleSecret [16]byte

// Credentials are the forms that a key takes on each protocol. None reveals
// another. Clients keep them across restarts, so the derivation is fixed.
type Credentials struct {
	Path      string // the 9P aname and the NFS path: a slash and one name
	Handle    HandleSecret
	AccessKey string // S3's access key id, which is not secret
	SecretKey string
	Token     string
	FSID      uint64 // not secret; without its own, Linux takes two forks for the same files
}

// Credentials derives the credentials of the tree called name.
func (k Key) Credentials(name string) Credentials {
	path, handle, fsid := k.derive("path"), k.derive("handle"), k.derive("fsid")
	access, secret, token := k.derive("s3 access key"), k.derive("s3 secret key"), k.derive("token")
	return Credentials{
		Path:      "/" + name + "." + hex.EncodeToString(path[:16]),
		Handle:    HandleSecret(handle[:]),
		AccessKey: "WSFS" + base32.StdEncoding.EncodeToString(access[:10]),
		SecretKey: hex.EncodeToString(secret[:20]),
		Token:     hex.EncodeToString(token[:20]),
		FSID:      binary.BigEndian.Uint64(fsid[:]),
	}
}

// LogValue keeps credentials out of logs.
func (Credentials) LogValue() slog.Value { return slog.StringValue("[credentials]") }
