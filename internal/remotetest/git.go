// Package remotetest starts real git and S3 servers on loopback, for tests.
package remotetest

import (
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/workspace/remote"
)

// The variable that Git sets, and its value.
const (
	TokenEnv = "WSFSD_TEST_TOKEN"
	Token    = "s3cret-test-token"
)

// GitServer is git http-backend, behind a check of the token.
type GitServer struct {
	Front
	Dir    string // the bare repository
	URL    string
	Access remote.Access
}

// Git serves an empty repository whose HEAD names main.
func Git(t testing.TB) *GitServer {
	t.Helper()
	git, root := testenv.Need(t, "git", "git"), t.TempDir()
	t.Setenv(TokenEnv, Token)
	testenv.Git(t, root, "init", "-q", "--bare", "repo.git")
	s := &GitServer{Dir: filepath.Join(root, "repo.git"), Access: remote.Access{TokenEnv: TokenEnv}}
	testenv.Git(t, s.Dir, "config", "receive.fsckObjects", "true")
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env: append(testenv.GitEnv(), "GIT_PROJECT_ROOT="+root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test"),
	}
	s.next = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != Token {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	server := httptest.NewServer(&s.Front)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/repo.git"
	return s
}
