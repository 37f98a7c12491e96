package vfs_test

import (
	"bytes"
	"encoding/hex"
	"log/slog"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

// Clients keep their credentials, so these must never change. They were
// computed apart from this package, as HMAC-SHA256 of each purpose.
func TestDerivationIsFixed(t *testing.T) {
	var key vfs.Key
	for i := range key {
		key[i] = byte(i)
	}
	got, readOnly := key.Credentials("main"), key.ReadOnly()
	equal(t, got.Path, "/main.729403a2bac0a91afcefddcdec5fd16c")
	equal(t, hex.EncodeToString(got.Handle[:]), "eaafb0aabdc00581cc9000fc81ab1fa3")
	equal(t, got.AccessKey, "WSFSKV4XJKA3OZAKHPZU")
	equal(t, got.SecretKey, "a52e53e40e1c99c9ece134cd65a5cf1c9b1c736a")
	equal(t, got.Token, "799ef35acf21da6109953721bac8e63fcef145cf")
	equal(t, got.FSID, 0x7cbfbf0b82866ad8)
	equal(t, hex.EncodeToString(readOnly[:]), "e8129d5467654862f1ab08964b46cf9c5597770043b8bb835547ab593403e4f7")
}

func TestKeysStayOutOfLogs(t *testing.T) {
	var log bytes.Buffer
	key := vfs.NewKey()
	slog.New(slog.NewTextHandler(&log, nil)).Info("", "key", key, "credentials", key.Credentials("main"))
	if !strings.HasSuffix(log.String(), " key=[key] credentials=[credentials]\n") {
		t.Errorf("logged %s", &log)
	}
}

func TestExportsOpenOnlyToTheirOwnKey(t *testing.T) {
	var table vfs.ExportTable
	finds := func(c vfs.Credentials, want *vfs.Export) {
		t.Helper()
		byPath, okPath := table.ByPath(c.Path)
		byHandle, okHandle := table.ByHandle(c.Handle)
		byAccessKey, okAccessKey := table.ByAccessKey(c.AccessKey)
		equal(t, [3]*vfs.Export{byPath, byHandle, byAccessKey}, [3]*vfs.Export{want, want, want})
		equal(t, [3]bool{okPath, okHandle, okAccessKey}, [3]bool{want != nil, want != nil, want != nil})
	}
	key := vfs.NewKey()
	full, view := &vfs.Export{Credentials: key.Credentials("main")}, &vfs.Export{Credentials: key.ReadOnly().Credentials("main")}
	finds(full.Credentials, nil)
	table.Add(full)
	table.Add(view)
	finds(full.Credentials, full)
	finds(vfs.NewKey().Credentials("main"), nil)
	table.Remove(full)
	finds(full.Credentials, nil)
	finds(view.Credentials, view)
}
