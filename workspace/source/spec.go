package source

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
)

// Kind names a source that a Spec can describe.
type Kind string

// The kinds.
const (
	KindInline    Kind = "inline"
	KindLocal     Kind = "local" // a file, a folder or a glob
	KindGit       Kind = "git"
	KindURL       Kind = "url"
	KindS3        Kind = "s3"
	KindMCP       Kind = "mcp"
	KindRetriever Kind = "retriever"
)

const mcpScheme = "mcp:"

// Spec describes one of the built-in sources, as a config file does.
type Spec struct {
	// Settings.At may end in a slash. A single file then keeps its name, inside that folder.
	Settings
	From    string // an absolute path or glob, or a URL. If it is empty, the source is Content.
	Content string
	Access  remote.Access
	// Ref and Root choose the commit and the folder of a git repository.
	Ref, Root string
	// Command starts the MCP server of From "mcp:", in Dir. Env names the variables that it is given.
	Command, Env []string
	Dir          string
	// Query makes a retriever of a URL, or of an MCP server's Tool.
	Query, Tool string
}

// Host is what built-in sources need of the program around them.
type Host struct {
	Dir     string           // the source's own folder, where a git repository is mirrored
	Cache   *workspace.Cache // may be nil
	Exclude []string         // what no local source may show or change
}

// Kind says what s describes, without looking at it.
func (s Spec) Kind() Kind {
	isGit := s.Ref != "" || s.Root != "" || strings.HasSuffix(strings.TrimRight(s.From, "/"), ".git")
	switch {
	case s.From == "":
		return KindInline
	case s.Query != "" && (isHTTP(s.From) || strings.HasPrefix(s.From, mcpScheme)):
		return KindRetriever
	case strings.HasPrefix(s.From, mcpScheme):
		return KindMCP
	case s3remote.Is(s.From):
		return KindS3
	case isHTTP(s.From) && !isGit:
		return KindURL
	case isGit || remote.IsURL(s.From):
		return KindGit
	}
	return KindLocal
}

func isHTTP(location string) bool {
	location = strings.ToLower(location)
	return strings.HasPrefix(location, "https://") || strings.HasPrefix(location, "http://")
}

// Location checks From, and returns it without anything that may be a secret.
func (s Spec) Location() (string, error) {
	address, isMCP := strings.CutPrefix(s.From, mcpScheme)
	switch kind := s.Kind(); {
	case isMCP && (address == "") == (len(s.Command) == 0):
		return "", errors.New(`an MCP server is either "mcp:https://host/path", or "mcp:" with a command`)
	case isMCP && address == "":
		return mcpScheme + s.Command[0], nil
	case isMCP || kind == KindURL || kind == KindRetriever:
		u, err := parseURL(address, s.Access.TokenEnv)
		if err != nil {
			return "", err
		}
		return strings.TrimSuffix(s.From, address) + shown(u), nil
	case s.From == workspace.Memory:
		return "", errors.New("memory: is a store, and cannot be a source")
	}
	return workspace.Canonical(s.From)
}

// Open makes no request. The caller closes the result.
func (s Spec) Open(host Host) (m Mount, err error) {
	m = Mount{Settings: s.Settings, Kind: s.Kind()}
	if m.From, err = s.Location(); err != nil {
		return m, err
	}
	fileName := s.Name
	switch m.Kind {
	case KindInline:
		m.Source, m.IsFile = Inline(s.Content), true
	case KindLocal:
		fileName = filepath.Base(s.From)
		m.Source, m.IsFile, err = openLocal(s.From, host.Exclude)
	case KindGit:
		m.Source = Git(workspace.Options{Name: s.Name, Store: s.From, Access: s.Access, Root: s.Root, StateDir: host.Dir, Cache: host.Cache}, s.Ref)
	case KindURL:
		if u, _ := url.Parse(s.From); strings.Trim(u.Path, "/") != "" {
			fileName = path.Base(u.Path)
		}
		m.IsFile = true
		m.Source, err = URL(s.From, s.Access.TokenEnv)
	case KindS3:
		m.Source, err = S3(s.From, s.Access)
	case KindMCP:
		m.Source, err = s.openMCP()
	case KindRetriever:
		m.Source, err = s.openRetriever()
	}
	if m.IsFile && strings.HasSuffix(m.At, "/") {
		m.At += fileName
	}
	m.At = strings.TrimSuffix(m.At, "/")
	return m, err
}

// openLocal takes a path that is not there yet for a file if it has an extension. Listing it fails until it is.
func openLocal(from string, exclude []string) (s Source, isFile bool, err error) {
	switch info, statErr := os.Stat(from); {
	case statErr != nil && strings.ContainsAny(from, "*?[{"):
		s, err = Glob(from, exclude...)
		return s, false, err
	case statErr == nil && !info.IsDir(), statErr != nil && filepath.Ext(from) != "":
		return File(from), true, nil
	}
	return Folder(from, exclude...), false, nil
}

// maxMessage bounds an answer that is held in memory whole, and leaves room for base64.
func (s Spec) maxMessage() int64 { return min(cmp.Or(s.MaxSize, DefaultMaxSize), 64<<20)*3/2 + 1<<20 }
