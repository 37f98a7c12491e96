package server

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/wsfsd/wsfsd/internal/collection"
	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/routes"
	"github.com/wsfsd/wsfsd/internal/statedir"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

// site is a running server with the sessions one and two, and a client of its HTTP listener.
type site struct {
	*testing.T
	addr, admin string
}

func (s site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func startSite(t *testing.T) site {
	s, dir := site{T: t}, t.TempDir()
	for name, content := range map[string]string{
		"README.md": "needle\n", "secret/key.txt": "needle classified\n", "public/secret.txt": "classified",
		"public/index.html": "<script></script>", "public/a.txt": "0123456789", "public/app.js": "1", "public/raw.psd": "classified",
		"public/.env.txt": "classified", "public/big.txt": strings.Repeat("0123456789", 200_000), "items.json": `[{"id":1,"kind":"a"}]`,
	} {
		s.check(os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		s.check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	for name, target := range map[string]string{"public/link.txt": "../secret/key.txt", "public/up": "..", "public/near.txt": "raw.psd", "host": "/"} {
		s.check(os.Symlink(target, filepath.Join(dir, name)))
	}
	hidden, err := rules.New([]rules.Rule{{Path: "secret", Hide: true}, {Path: "public/secret.txt", Hide: true}})
	s.check(err)
	ready, ended := make(chan Greeting, 1), make(chan error, 1)
	config := Config{
		State: statedir.Dir(t.TempDir()), Workspaces: []workspace.Options{{Name: "app", Store: dir, Rules: hidden}},
		Listen: map[control.Protocol]control.Address{control.HTTP: "127.0.0.1:0"}, HTTPHosts: []string{"files.example"},
		Logger: slog.New(slog.DiscardHandler), Ready: func(g Greeting) { ready <- g },
		Routes: []routes.Route{
			{Workspace: "app", Path: "/site", Source: "public", Allow: []string{"**/*.{txt,html,js,md}"}, CacheControl: "max-age=60"},
			{Workspace: "app", Path: "/items", Source: "items.json", Collection: &collection.Spec{Key: "id", Filters: []string{"kind"}}, Origins: []string{"https://app.example"}},
			{Workspace: "app", Path: "/keys", Source: "secret/key.txt", Collection: &collection.Spec{}},
		},
	}
	go func() { ended <- Run(t.Context(), config) }()
	select {
	case g := <-ready:
		s.addr = string(g.Status.Listen[control.HTTP])
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() { s.check(<-ended) })
	token, err := control.OpAdminAccess.Call(t.Context(), control.NewClient(config.State.Socket()), control.AdminRequest{})
	s.check(err)
	s.admin = token.Token
	s.want(200, s.admin, "POST /v1/new", `{"name":"one"}`)
	s.want(200, s.admin, "POST /v1/new", `{"name":"two"}`)
	return s
}

// send takes headers as names and values in turn.
func (s site) send(token, line, body string, headers ...string) *http.Response {
	s.Helper()
	method, path, _ := strings.Cut(line, " ")
	r, err := http.NewRequestWithContext(context.WithoutCancel(s.Context()), method, "http://"+s.addr+path, strings.NewReader(body))
	s.check(err)
	r.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	r.Host, r.Close = r.Header.Get("Host"), true
	response, err := http.DefaultTransport.RoundTrip(r)
	s.check(err)
	return response
}

type reply struct {
	http.Header
	body string
}

func (s site) want(status int, token, line, body string, headers ...string) reply {
	s.Helper()
	response := s.send(token, line, body, headers...)
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	s.check(err)
	if response.StatusCode != status || strings.Contains(string(got), "classified") {
		s.Errorf("%s %s: got %s %s, want %d", line, body, response.Status, got, status)
	}
	return reply{response.Header, strings.TrimSpace(string(got))}
}

func (s site) equal(got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("got %s, want %s", got, want)
	}
}

func (s site) token(request string) string {
	var access control.Access
	s.check(json.Unmarshal([]byte(s.want(200, s.admin, "POST /v1/access", request).body), &access))
	return access.Token
}

func TestSessionTokenOpensOnlyItsOwnFiles(t *testing.T) {
	s := startSite(t)
	token := s.token(`{"name":"one"}`)
	for _, op := range control.Operations() {
		line := "POST " + op.Describe().Path
		s.want(401, "", line, "")
		s.want(401, "wrong", line, "")
		if !slices.ContainsFunc(control.KeyOperations(), func(o control.Operation) bool { return o.Describe() == op.Describe() }) {
			s.want(403, token, line, `{"name":"one"}`)
			continue
		}
		rest := "}"
		if line == "POST /v1/copy" {
			rest = `,"from":"README.md","to":"b"}`
		}
		s.equal(s.want(403, token, line, `{"name":"two"`+rest).body, s.want(403, token, line, `{"name":"absent"`+rest).body)
	}
	s.want(403, token, "GET /v1/files/two/README.md", "")
	s.want(403, token, "PUT /v1/files/two/README.md", "x")
	s.want(400, token, "GET /v1/files/one/%2e%2e%2ftwo%2fREADME.md", "")
	s.want(400, token, "GET /v1/files/one/host/anything", "")
	s.equal(s.want(200, token, "GET /v1/files/one/README.md", "").body, "needle")

	reader := s.token(`{"name":"one","read_only":true}`)
	s.want(200, reader, "GET /v1/files/one/README.md", "")
	s.want(403, reader, "PUT /v1/files/one/README.md", "x")
	s.want(403, reader, "POST /v1/remove", `{"name":"one","path":"README.md"}`)
}

func TestHiddenPathsStayHiddenFromAToken(t *testing.T) {
	s := startSite(t)
	token := s.token(`{"name":"one"}`)
	s.want(404, token, "GET /v1/files/one/secret/key.txt", "")
	s.want(404, token, "GET /v1/files/one/public/link.txt", "")
	s.want(404, token, "POST /v1/stat", `{"name":"one","path":"secret"}`)
	s.want(404, token, "POST /v1/copy", `{"name":"one","from":"secret","to":"b"}`)
	s.want(404, token, "POST /v1/search", `{"name":"one","paths":["secret"]}`)
	s.want(200, token, "POST /v1/copy", `{"name":"one","from":"public","to":"copy"}`)
	s.equal(s.want(200, token, "POST /v1/glob", `{"name":"one","pattern":"**/{secret,key}*"}`).body, "[]")
	s.equal(s.want(200, token, "POST /v1/search", `{"name":"one","pattern":"needle"}`).body,
		`{"matches":[{"path":"README.md","line":1,"text":"needle"}],"truncated":false}`)
	s.want(200, token, "POST /v1/remove", `{"name":"one","path":"public/a.txt"}`)
	for _, op := range []string{"readdir", "changes"} {
		if got := s.want(200, token, "POST /v1/"+op, `{"name":"one"}`).body; strings.Contains(got, "secret") {
			t.Errorf("%s shows %s", op, got)
		}
	}
}

func TestRotationEndsAWatch(t *testing.T) {
	s := startSite(t)
	token := s.token(`{"name":"one"}`)
	response := s.send(token, "POST /v1/watch", `{"name":"one","after":"unknown"}`)
	defer response.Body.Close()
	feed := bufio.NewReader(response.Body)
	next := func(want string) {
		if line, _ := feed.ReadString('\n'); !strings.Contains(line, want) {
			t.Errorf("got %s, want %s", line, want)
		}
	}
	next(`"reset"`)
	s.want(204, token, "PUT /v1/files/one/before", "")
	next(`"before"`)
	s.want(204, s.token(`{"name":"one","rotate":true}`), "PUT /v1/files/one/after", "")
	next(`"unauthorized"`)
	s.want(401, token, "GET /v1/files/one/README.md", "")
}

func TestWebPageHasNoAuthority(t *testing.T) {
	s := startSite(t)
	s.want(403, s.admin, "POST /v1/names", "", "Origin", "https://page.example")
	s.want(403, s.admin, "POST /v1/names", "", "Origin", "null")
	s.want(403, s.admin, "POST /v1/names", "", "Host", "rebound.example")
	s.want(403, "", "GET /site/a.txt", "", "Host", "localhost.rebound.example")
	s.want(200, "", "GET /site/a.txt", "", "Host", "Files.example:80")
	s.want(200, "", "GET /site/a.txt", "", "Host", "[::1]:80")
	s.want(400, s.admin, "POST /v1/close", `{"name":"one"}`, "Content-Type", "text/plain")
	s.want(401, "", "GET /v1/files/one/README.md?access_token="+s.admin, "", "Cookie", "token="+s.admin)
	s.want(404, s.admin, "GET /debug/pprof/", "")
	s.equal(s.want(404, "", "OPTIONS /v1/names", "", "Origin", "https://page.example").Get("Access-Control-Allow-Origin"), "")
	s.equal(s.want(200, "", "GET /items", "", "Origin", "https://page.example").Get("Access-Control-Allow-Origin"), "")
	s.equal(s.want(200, "", "GET /items", "", "Origin", "https://app.example").Get("Access-Control-Allow-Origin"), "https://app.example")
	s.equal(s.want(200, "", "GET /site/", "").Get("Content-Security-Policy"), "sandbox")
	s.equal(s.want(200, "", "GET /site/app.js", "").Get("Cross-Origin-Resource-Policy"), "same-origin")
	s.equal(s.want(200, s.admin, "GET /v1/files/one/public/index.html", "").Get("Content-Type"), "application/octet-stream")
}

func TestWriteIsWholeAndConditional(t *testing.T) {
	s := startSite(t)
	const file = " /v1/files/one/new/caf%e9"
	s.want(412, s.admin, "PUT"+file, "zero", "If-Match", "*")
	first := s.want(204, s.admin, "PUT"+file, "first", "If-None-Match", "*").Get("ETag")
	s.want(412, s.admin, "PUT"+file, "again", "If-None-Match", "*")
	s.want(304, s.admin, "GET"+file, "", "If-None-Match", first)
	s.want(204, s.admin, "PUT"+file, "other", "If-Match", first)
	s.want(412, s.admin, "PUT"+file, "stale", "If-Match", first)

	conn, err := net.Dial("tcp", s.addr)
	s.check(err)
	defer conn.Close()
	fmt.Fprintf(conn, "PUT%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: 9\r\n\r\nhalf", file, s.admin)
	s.check(conn.(*net.TCPConn).CloseWrite())
	status, _ := bufio.NewReader(conn).ReadString('\n')
	s.equal(status, "HTTP/1.1 400 Bad Request\r\n")
	s.equal(s.want(206, s.admin, "GET"+file, "", "Range", "bytes=2-").body, "her")

	big := strings.Repeat("0123456789", 300_000)
	s.want(204, s.admin, "PUT"+file, big)
	if s.want(200, s.admin, "GET"+file, "").body != big {
		t.Error("a large file came back changed")
	}
}

func TestSearchSaysWhenItStopped(t *testing.T) {
	s := startSite(t)
	s.want(204, s.admin, "PUT /v1/files/one/f", "x\na\nb\nc\nx\n")
	s.equal(s.want(200, s.admin, "POST /v1/search", `{"name":"one","pattern":"x","paths":["f"],"limit":1,"context":1}`).body,
		`{"matches":[{"path":"f","line":1,"text":"x"},{"path":"f","line":2,"text":"a","context":true}],"truncated":true}`)
	s.want(400, s.admin, "POST /v1/search", `{"name":"one","pattern":"(","regexp":true}`)
	s.want(400, s.admin, "POST /v1/search", `{"name":"one","limit":-1}`)
}

func TestFileRoute(t *testing.T) {
	s := startSite(t)
	for _, path := range []string{
		"/site/raw.psd", "/site/near.txt", "/site/link.txt", "/site/up/README.md", "/site/../README.md", "/site/%2e%2e%2fREADME.md",
		"/site/secret.txt", "/site/.env.txt", "/site//a.txt", "/site//", "/site/a.txt/", "/sitea.txt", "/keys", "/",
	} {
		s.equal(s.want(404, "", "GET "+path, "").body, s.want(404, "", "GET /site/absent.txt", "").body)
	}
	s.want(405, s.admin, "PUT /site/a.txt", "x")
	s.equal(s.want(302, "", "GET /site", "").Get("Location"), "/site/")
	s.equal(s.want(206, "", "GET /site/big.txt", "", "Range", "bytes=1500002-1500004").body, "234")
	first := s.want(200, "", "GET /site/a.txt", "")
	s.equal(first.Get("Cache-Control"), "max-age=60")

	s.want(204, s.admin, "PUT /v1/files/one/public/a.txt", "newer")
	s.want(304, "", "GET /site/a.txt", "", "If-None-Match", first.Get("ETag"))
	s.want(200, s.admin, "POST /v1/commit", `{"name":"one","message":"Edit"}`)
	s.equal(s.want(200, "", "GET /site/a.txt", "", "If-None-Match", first.Get("ETag")).body, "newer")
}

func TestCollectionRouteFollowsCommits(t *testing.T) {
	s := startSite(t)
	commit := func(file string) {
		s.want(204, s.admin, "PUT /v1/files/one/items.json", file)
		s.want(200, s.admin, "POST /v1/commit", `{"name":"one","message":"Edit"}`)
	}
	s.equal(s.want(200, "", "GET /items?kind=a", "").body, `{"items":[{"id":1,"kind":"a"}],"total":1,"offset":0,"limit":50}`)
	s.want(304, "", "GET /items/1", "", "If-None-Match", s.want(200, "", "GET /items/1", "").Get("ETag"))
	s.want(400, "", "GET /items?id=1", "")
	s.want(404, "", "GET /items/2", "")
	commit("[\n{]")
	if got := s.want(500, "", "GET /items", "").body; !strings.Contains(got, "items.json: line 2, column 2") {
		t.Errorf("got %s", got)
	}
	commit("\ufeff[\r\n{\"id\": 2}]")
	s.equal(s.want(200, "", "GET /items/2", "").body, `{"id":2}`)
}

func TestDescriptionFitsTheAnswers(t *testing.T) {
	s := startSite(t)
	type body struct {
		Content map[string]struct{ Schema *jsonschema.Schema }
	}
	var doc struct {
		Paths map[string]map[string]struct {
			RequestBody body
			Responses   map[string]body
		}
	}
	s.check(json.Unmarshal([]byte(s.want(200, "", "GET /v1/openapi.json", "").body), &doc))
	for _, op := range control.Operations() {
		if doc.Paths[op.Describe().Path]["post"].Responses["200"].Content == nil {
			t.Errorf("%s is not described", op.Describe().Path)
		}
	}
	fits := func(b body, text string) {
		schema, err := b.Content["application/json"].Schema.Resolve(nil)
		s.check(err)
		var value any
		s.check(json.Unmarshal([]byte(text), &value))
		s.check(schema.Validate(value))
	}
	for path, request := range map[string]string{
		"/v1/status": `{}`, "/v1/list": `{}`, "/v1/new": `{"name":"three","owner":{"uid":1,"gid":1}}`, "/v1/readdir": `{"name":"one","path":"public"}`,
		"/v1/search": `{"name":"one","pattern":"needle"}`, "/v1/mkdir": `{"name":"one","path":"a/b"}`, "/v1/move": `{"name":"two","from":"README.md","to":"b"}`,
		"/v1/commit": `{"name":"two","message":"Move"}`, "/v1/log": `{"limit":1}`,
	} {
		op := doc.Paths[path]["post"]
		fits(op.RequestBody, request)
		fits(op.Responses["200"], s.want(200, s.admin, "POST "+path, request).body)
	}
}

// begin sends a request's headers with the admin token, and returns once the server has asked for the body.
func (s site) begin(path, body string) (finish func() *http.Response) {
	conn, err := net.Dial("tcp", s.addr)
	s.check(err)
	s.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n"+
		"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", path, s.admin, len(body))
	in := bufio.NewReader(conn)
	read := func() *http.Response {
		response, err := http.ReadResponse(in, nil)
		s.check(err)
		return response
	}
	s.check(read().Body.Close())
	return func() *http.Response {
		fmt.Fprint(conn, body)
		return read()
	}
}

func TestASlowRequestDoesNotOutliveTheAdminToken(t *testing.T) {
	s := startSite(t)
	finish := s.begin("/v1/admin-access", "{}")
	s.want(200, s.admin, "POST /v1/admin-access", `{"rotate":true}`)
	response := finish()
	defer response.Body.Close()
	s.equal(response.Status, "401 Unauthorized")
}

func TestRotatingTheAdminKeyEndsItsScripts(t *testing.T) {
	s := startSite(t)
	token := s.token(`{"name":"one"}`)
	var rotation sync.WaitGroup
	defer rotation.Wait()
	rotation.Go(func() {
		for status := 0; status != http.StatusOK; {
			response := s.send(token, "GET /v1/files/one/started", "")
			status = response.StatusCode
			response.Body.Close()
		}
		s.want(200, s.admin, "POST /v1/admin-access", `{"rotate":true}`)
	})
	s.want(401, s.admin, "POST /v1/shell", `{"name":"one","write":true,"timeout":60,"script":"touch started; while :; do :; done"}`)
}

func TestRotatingTheAdminKeyCutsOffItsTokenAndItsWatches(t *testing.T) {
	s := startSite(t)
	token := s.token(`{"name":"one"}`)
	const watch = `{"name":"one","after":"unknown"}` // which is answered at once, with a reset
	admins, sessions := s.send(s.admin, "POST /v1/watch", watch), s.send(token, "POST /v1/watch", watch)
	defer admins.Body.Close()
	defer sessions.Body.Close()

	var next control.AdminAccess
	s.check(json.Unmarshal([]byte(s.want(200, s.admin, "POST /v1/admin-access", `{"rotate":true}`).body), &next))
	s.want(401, s.admin, "POST /v1/names", "")
	s.want(200, next.Token, "POST /v1/log", "")
	rest, err := io.ReadAll(admins.Body)
	if s.check(err); !strings.Contains(string(rest), "withdrawn") {
		t.Errorf("the old token's watch ended with %s", rest)
	}
	s.want(200, next.Token, "POST /v1/close", `{"name":"one"}`)
	rest, err = io.ReadAll(sessions.Body)
	if s.check(err); !strings.Contains(string(rest), `"done":true`) {
		t.Errorf("a session's watch ended with %s", rest)
	}
}
