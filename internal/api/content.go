package api

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/vfs"
)

const (
	filePath   = prefix + "files/{name}/{path...}"
	binaryType = "application/octet-stream"
)

// ETag names a regular file's content.
func ETag(file *vfs.Attr) string { return fmt.Sprintf(`"%x"`, file.Digest.Sum) }

func (b Backend) readFile(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("path")
	err := b.WithTree(r.Context(), r.PathValue("name"), func(tree vfs.Tree) error {
		file, err := tree.Stat(name)
		if err != nil {
			return err
		}
		if !file.Mode.IsRegular() {
			return control.Errorf(control.Invalid, "%q is not a regular file", name).WithHint("POST %s lists a directory.", control.OpReadDir.Describe().Path)
		}
		if err := tree.FS.Hold(file.Ino); err != nil {
			return err
		}
		defer tree.FS.Release(file.Ino)
		content := versionReader{tree, file}
		// A file that cannot be read at all should give an error, not a body that is cut short.
		if _, err := content.ReadAt(make([]byte, min(file.Size, 1)), 0); err != nil {
			return err
		}
		w.Header().Set("Content-Type", binaryType)
		w.Header().Set("ETag", ETag(&file))
		http.ServeContent(w, r, "", time.Time{}, io.NewSectionReader(content, 0, int64(file.Size)))
		return nil
	})
	if err != nil {
		control.WriteError(w, err)
	}
}

// versionReader fails once a file is written to, so that no body mixes two versions.
type versionReader struct {
	tree vfs.Tree
	file vfs.Attr
}

func (v versionReader) ReadAt(buf []byte, off int64) (int, error) {
	var data vfs.Data
	defer data.Release()
	now, err := v.tree.FS.Read(&v.tree.Caller, v.file.Ino, uint64(off), len(buf), &data)
	if err != nil {
		return 0, err
	}
	if now.Digest != v.file.Digest {
		return 0, vfs.ErrChanged
	}
	return data.CopyTo(buf)
}

func (b Backend) writeFile(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("path")
	err := b.WithTree(r.Context(), r.PathValue("name"), func(tree vfs.Tree) error {
		if r.Header.Get("Content-Range") != "" || r.Header.Get("Content-Encoding") != "" {
			return control.Errorf(control.Invalid, "the body must be the whole file, with no Content-Range or Content-Encoding")
		}
		may := precondition(r.Header)
		if _, err := tree.Stat(path.Dir(name)); errors.Is(err, fs.ErrNotExist) {
			if may != nil && !may(nil) {
				return vfs.ErrChanged
			}
			if _, err := tree.MkdirAll(path.Dir(name), 0o755); err != nil {
				return err
			}
		}
		file, err := tree.WriteFrom(name, requestBody{r.Body}, 0o644, may)
		if err := cmp.Or(err, tree.Sync()); err != nil {
			return err
		}
		w.Header().Set("ETag", ETag(&file))
		w.WriteHeader(http.StatusNoContent)
		return nil
	})
	if err != nil {
		control.WriteError(w, err)
	}
}

// requestBody blames the client for a body that breaks off.
type requestBody struct{ io.Reader }

func (b requestBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = control.Errorf(control.Invalid, "read the body: %v", err)
	}
	return n, err
}

// precondition returns the test that If-Match and If-None-Match ask for, if any.
func precondition(h http.Header) func(old *vfs.Attr) bool {
	match, noneMatch := h.Values("If-Match"), h.Values("If-None-Match")
	if match == nil && noneMatch == nil {
		return nil
	}
	return func(old *vfs.Attr) bool {
		lists := func(values []string) bool {
			return old != nil && slices.ContainsFunc(strings.Split(strings.Join(values, ","), ","), func(tag string) bool {
				return strings.TrimSpace(tag) == "*" || strings.TrimSpace(tag) == ETag(old)
			})
		}
		return (match == nil || lists(match)) && !lists(noneMatch)
	}
}
