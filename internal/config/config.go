// Package config reads wsfsd.toml.
package config

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wsfsd/wsfsd/internal/routes"
)

// File is a checked config file. Its local paths are absolute.
type File struct {
	Workspaces []Workspace // in the file's order
	TLS        TLS
	Cache      Cache
	Routes     []routes.Route
	HTTPHosts  []string
}

// TLS is the PEM files of the S3 and HTTP listeners. Both are set, or neither.
type TLS struct{ Cert, Key string }

// Cache is the budgets of the content cache, in bytes. Zero means the default.
type Cache struct{ Memory, Disk int64 }

// Error is one fault in a config file.
type Error struct {
	File    string
	Line    int
	Key     string // dotted, or "" for a fault of syntax outside any key
	Problem string
}

func (e *Error) Error() string {
	if e.Key == "" {
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Problem)
	}
	return fmt.Sprintf("%s:%d: %s: %s", e.File, e.Line, e.Key, e.Problem)
}

const maxFileSize = 1 << 20

// Load reads a config file. Faults in it are returned together, each as an *Error.
func Load(path string) (*File, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("read the config file: %w", err)
	}
	in, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the config file: %w", err)
	}
	defer in.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("read the config file: %w", err)
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s: a config file can be at most 1 MiB", path)
	}
	return parse(path, dir, text)
}

func parse(name, dir string, text []byte) (*File, error) {
	top, err := decode(name, dir, text)
	if err != nil {
		return nil, err
	}
	top.allow("workspace", "tls", "http", "cache")
	f := &File{}
	for _, w := range top.field("workspace").fields() {
		f.Workspaces = append(f.Workspaces, readWorkspace(w))
	}

	f.Routes, f.HTTPHosts = readRoutes(top.field("workspace")), readHosts(top.field("http"))

	tls := top.field("tls")
	tls.allow("cert", "key")
	if len(tls.fields()) > 0 {
		f.TLS = TLS{Cert: tls.required("cert").path(), Key: tls.required("key").path()}
	}

	cache := top.field("cache")
	cache.allow("memory", "disk")
	f.Cache = Cache{Memory: cache.field("memory").size(), Disk: cache.field("disk").size()}

	if err := top.doc.err(); err != nil {
		return nil, err
	}
	return f, nil
}
