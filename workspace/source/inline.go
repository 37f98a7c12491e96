package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
)

// Inline is a source that is a single file, with this content.
type Inline string

// List implements Source.
func (s Inline) List(context.Context, string) (Page, error) {
	return Page{Items: []Item{{Size: int64(len(s)), Version: versionOf(string(s))}}}, nil
}

// Open implements Source.
func (s Inline) Open(context.Context, Item) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(string(s))), nil
}

func versionOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
