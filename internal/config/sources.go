package config

import (
	"path"
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/source"
)

func readSource(v value) (s source.Spec) {
	if _, ok := v.data.(table); !ok {
		v.fail("must be a source's table: start one with [workspace.NAME.source.NAME]")
		return s
	}
	v.checkName("source")
	v.allow(withAccessKeys("from", "content", "at", "mode", "instructions", "writable", "cache_time", "timeout", "max_size",
		"ref", "root", "command", "env", "query", "tool")...)
	s = source.Spec{
		Settings: source.Settings{
			Name: v.name, At: readAt(v.required("at")), Mode: source.Mode(v.field("mode").text()),
			Instructions: strings.TrimSpace(v.field("instructions").prose()), Writable: v.field("writable").boolean(),
			CacheTime: v.field("cache_time").duration(), Timeout: v.field("timeout").duration(), MaxSize: v.field("max_size").size(),
		},
		From: v.field("from").location(), Content: v.field("content").prose(), Ref: v.field("ref").text(), Root: readRoot(v.field("root")),
		Query: v.field("query").prose(), Tool: v.field("tool").text(), Dir: v.doc.dir,
	}
	s.Access = readAccess(v, s.From)
	for _, word := range v.field("command").items(`must be a list of words, such as ["docs-server", "--stdio"]`) {
		s.Command = append(s.Command, word.text())
	}
	for _, name := range v.field("env").items("must be a list of the names of variables") {
		s.Env = append(s.Env, name.variable())
	}
	if v.field("from").present() == v.field("content").present() {
		v.fail("a source has either from or content")
	} else if s.From != "" {
		_, err := s.Location()
		v.field("from").check(err)
		checkSourceKeys(v, s)
	}
	switch {
	case s.Mode != "" && s.Mode != source.Sync && s.Mode != source.Live:
		v.field("mode").fail(`must be "sync" or "live"`)
	case s.Mode != source.Live:
		v.reject(`applies only with mode = "live"`, "writable", "cache_time")
	}
	if s.MaxSize > workspace.MaxFileSize {
		v.field("max_size").fail("can be at most 2GiB")
	}
	return s
}

// checkSourceKeys refuses the keys that this kind of source would ignore.
func checkSourceKeys(v value, s source.Spec) {
	kind, isMCP := s.Kind(), strings.HasPrefix(s.From, "mcp:")
	if kind != source.KindGit {
		v.reject("applies only to a git repository", "ref", "root")
	}
	if kind != source.KindRetriever {
		v.reject("applies only to an http(s) URL or an MCP server, and cannot be empty", "query")
	}
	if kind != source.KindRetriever || !isMCP {
		v.reject("applies only to an MCP server with a query", "tool")
	}
	if s.From != "mcp:" {
		v.reject(`applies only with from = "mcp:"`, "command", "env")
	}
	if !remote.IsURL(s.From) || s.From == "mcp:" {
		v.reject("applies only to a URL", "token_env")
	}
}

// readAt keeps a final slash, which asks for a single file to go inside.
func readAt(v value) string {
	text := v.text()
	at := path.Clean("/" + text)[1:]
	switch {
	case text == "":
	case at == "" || slices.Contains(strings.Split(text, "/"), ".."):
		v.fail(`must be a path inside the workspace, such as "sources/guide"`)
	case strings.HasSuffix(text, "/"):
		v.check(source.CheckPath(at))
		return at + "/"
	default:
		v.check(source.CheckPath(at))
	}
	return at
}
