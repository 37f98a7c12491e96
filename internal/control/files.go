package control

import (
	"context"
	"errors"
	"io/fs"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// FileService is the part of a Service that works on a session's files. Their
// content does not travel as JSON: package api serves it.
type FileService interface {
	Stat(context.Context, PathRequest) (File, error)
	ReadDir(context.Context, PathRequest) ([]File, error)
	Glob(context.Context, GlobRequest) ([]Path, error)
	Search(context.Context, SearchRequest) (Found, error)
	Mkdir(context.Context, PathRequest) (File, error)
	Copy(context.Context, MoveRequest) (File, error)
	Move(context.Context, MoveRequest) (File, error)
	Remove(context.Context, RemoveRequest) (None, error)
}

// The operations on files.
var (
	OpStat    = unary("stat", "Describe a file, a directory or a symlink.", Service.Stat)
	OpReadDir = unary("readdir", "List a directory.", Service.ReadDir)
	OpGlob    = unary("glob", "List the paths that match a pattern.", Service.Glob)
	OpSearch  = unary("search", "Find the lines that hold a text or match a regular expression.", Service.Search)
	OpMkdir   = unary("mkdir", "Make a directory, and any that are missing above it.", Service.Mkdir)
	OpCopy    = unary("copy", "Copy a file or a directory.", Service.Copy)
	OpMove    = unary("move", "Rename a file or a directory.", Service.Move)
	OpRemove  = unary("remove", "Remove a file or a directory.", Service.Remove)
)

// KeyOperations lists the operations that a session's token may call. Each must
// hold the request to the session of KeyFrom.
func KeyOperations() []Operation {
	return []Operation{OpStat, OpReadDir, OpGlob, OpSearch, OpMkdir, OpCopy, OpMove, OpRemove, OpChanges, OpDiff, OpWatch}
}

// PathRequest names a path in a session. The empty path is its root.
type PathRequest struct {
	Name string `json:"name"`
	Path Path   `json:"path,omitempty"`
}

// File describes a node.
type File struct {
	Path     Path      `json:"path"`
	Type     string    `json:"type"` // file, directory, symlink or special
	Size     uint64    `json:"size"`
	Mode     string    `json:"mode"` // in octal
	Modified time.Time `json:"modified"`
	ETag     string    `json:"etag,omitempty"`   // of a file
	Target   Path      `json:"target,omitempty"` // of a symlink
}

// GlobRequest asks for the paths that match a pattern.
type GlobRequest struct {
	Name    string `json:"name"`
	Pattern string `json:"pattern"`
}

// SearchRequest asks for lines. Its fields are those of vfs.Query.
type SearchRequest struct {
	Name       string   `json:"name"`
	Pattern    string   `json:"pattern"`
	Regexp     bool     `json:"regexp,omitempty"`
	IgnoreCase bool     `json:"ignore_case,omitempty"`
	Word       bool     `json:"word,omitempty"`
	WholeLine  bool     `json:"whole_line,omitempty"`
	Invert     bool     `json:"invert,omitempty"`
	Paths      []Path   `json:"paths,omitempty"`
	Globs      []string `json:"globs,omitempty"`
	Context    int      `json:"context,omitempty"` // lines on each side
	Limit      int      `json:"limit,omitempty"`   // by default DefaultMatches
}

// The limits of a search.
const (
	DefaultMatches = 1000
	MaxMatches     = 100_000
	MaxContext     = 100
	MaxMatchText   = 2000 // bytes of a line in a Match
)

// Found is the result of a search.
type Found struct {
	Matches   []Match `json:"matches"`
	Truncated bool    `json:"truncated"`         // more lines match than the limit
	Skipped   []Path  `json:"skipped,omitempty"` // files with a line too long to search
}

// Match is a line that matches, or one near it.
type Match struct {
	Path    Path   `json:"path"`
	Line    int    `json:"line"`
	Text    string `json:"text"`
	Cut     bool   `json:"cut,omitempty"` // Text is only the start of the line
	Context bool   `json:"context,omitempty"`
}

// MoveRequest asks to copy or rename. To is the new path itself, not a directory to put it in.
type MoveRequest struct {
	Name string `json:"name"`
	From Path   `json:"from"`
	To   Path   `json:"to"`
}

// RemoveRequest asks to remove a path.
type RemoveRequest struct {
	Name      string `json:"name"`
	Path      Path   `json:"path"`
	Recursive bool   `json:"recursive,omitempty"`
}

// FileError gives its kind to an expected error of a vfs.Tree. It returns any other as it is.
func FileError(err error) error {
	is := func(targets ...error) bool {
		for _, target := range targets {
			if errors.Is(err, target) {
				return true
			}
		}
		return false
	}
	switch {
	case is(fs.ErrNotExist, syscall.ESTALE):
		return Errorf(NotFound, "%v", err).WithHint("A path starts at the top of the session.")
	case is(vfs.ErrBadPattern):
		return Errorf(Invalid, "%v", err).WithHint("Put a backslash before a special character that is meant as itself.")
	case is(vfs.ErrChanged):
		return Errorf(Changed, "%v", err).WithHint("Read the file again, and repeat the change.")
	case is(fs.ErrExist):
		return Errorf(Exists, "%v", err)
	case is(syscall.EROFS):
		return Errorf(ReadOnly, "%v", err).WithHint("The token, the session or the server is read-only.")
	case is(fs.ErrPermission, syscall.EFBIG, syscall.EDQUOT):
		return Errorf(Refused, "%v", err).WithHint("A workspace rule or the session's quota forbids it.")
	case is(vfs.ErrOutside, syscall.ENOTDIR, syscall.EISDIR, syscall.EINVAL, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EXDEV):
		return Errorf(Invalid, "%v", err).WithHint("A path starts at the top of the session, and stays inside it.")
	}
	return err
}
