package api

import (
	"crypto/subtle"
	"io"
	"mime"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/internal/control"
)

// checkHost defeats DNS rebinding, by which a page's own name comes to lead here.
func (s *Server) checkHost(r *http.Request) error {
	host := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
	named := func(name string) bool { return strings.EqualFold(name, host) }
	if _, err := netip.ParseAddr(host); err == nil || named("localhost") || slices.ContainsFunc(s.config.Hosts, named) {
		return nil
	}
	if cert := s.config.Certificate; cert != nil && cert.VerifyHostname(host) == nil {
		return nil
	}
	return control.Errorf(control.Refused, "this server does not answer to the name %q", host).
		WithHint("Use its IP address, or start it with --http-host and that name.")
}

func (s *Server) guarded(e endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		admitted, err := s.admit(&e, r)
		if err == nil {
			if r.ContentLength != 0 && e.audience != anyone {
				_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
			}
			e.serve(w, admitted)
			return
		}
		if err.Kind == control.Unauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		control.WriteError(w, err)
	}
}

// admit takes authority from the bearer token alone, which no browser adds by
// itself. It returns the request with the key that it was made with.
func (s *Server) admit(e *endpoint, r *http.Request) (*http.Request, *control.Error) {
	if r.Header.Get("Origin") != "" {
		return nil, control.Errorf(control.Refused, "a web page cannot call this API").WithHint("Call it from your own server.")
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	switch key, isKey := s.config.Exports.ByToken(token); {
	case e.audience == anyone:
	case s.isAdmin(token):
		r = r.WithContext(r.Context()) // a copy, since net/http looks at its own request's body
		r.Body = adminBody{r.Body, s, token}
	case !isKey:
		return nil, control.Errorf(control.Unauthorized, "the request has no valid token").
			WithHint("Send \"Authorization: Bearer TOKEN\", with the token from `wsfsd access NAME` or `wsfsd access --all`.")
	case e.audience != keyHolder:
		return nil, control.Errorf(control.Refused, "a session's token cannot call %s", e.id).
			WithHint("That takes the control socket, or the token from `wsfsd access --all`.")
	default:
		r = r.WithContext(control.WithKey(r.Context(), key))
	}
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); r.Method == http.MethodPost && r.ContentLength != 0 && kind != jsonType {
		return nil, control.Errorf(control.Invalid, "the Content-Type must be %s", jsonType).WithHint("With curl, pass the body as --json.")
	}
	return r, nil
}

func (s *Server) isAdmin(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(s.config.AdminToken())) == 1
}

// adminBody fails once its token has been replaced. Otherwise a request that is sent slowly would outlive the token.
type adminBody struct {
	io.ReadCloser
	server *Server
	token  string
}

func (b adminBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if !b.server.isAdmin(b.token) {
		return 0, Withdrawn()
	}
	return n, err
}

// Withdrawn is the error of a request whose admin token was replaced while it ran.
func Withdrawn() error {
	return control.Errorf(control.Unauthorized, "this token has been withdrawn").WithHint("`wsfsd access --all` prints the present one.")
}
