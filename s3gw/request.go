package s3gw

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// request is one exchange with a client.
type request struct {
	*http.Request
	gateway *Gateway
	w       http.ResponseWriter
	id      string

	bucketName, key string
	query           query
	identity
	bucket bucket
}

func (g *Gateway) newRequest(w http.ResponseWriter, hr *http.Request) *request {
	r := &request{Request: hr, gateway: g, w: w, id: strconv.FormatUint(g.lastID.Add(1), 16)}
	r.bucketName, r.key, _ = strings.Cut(strings.TrimPrefix(hr.URL.Path, "/"), "/")
	r.set("X-Amz-Request-Id", r.id)
	return r
}

// header returns a request header by its canonical name, or "".
func (r *request) header(name string) string { return strings.Join(r.Header[name], ",") }

// set sets a response header, and keeps the case of its name.
func (r *request) set(name, value string) { r.w.Header()[name] = []string{value} }

// allowWriting gives the client stallTimeout to take what is written next.
func (r *request) allowWriting() {
	// A ResponseWriter without deadlines belongs to a server with its own.
	_ = http.NewResponseController(r.w).SetWriteDeadline(time.Now().Add(stallTimeout))
}

// respond sends the status and the headers.
func (r *request) respond(status int) {
	r.allowWriting()
	r.w.WriteHeader(status)
}

// acknowledge responds to a change once it would survive a power cut.
func (r *request) acknowledge(status int) error {
	if err := r.bucket.sync(); err != nil {
		return err
	}
	r.respond(status)
	return nil
}

// param is a query parameter, decoded.
type param struct{ name, value string }

// query is a query string, in order of name.
type query []param

const maxParams = 128

func parseQuery(raw string) (query, error) {
	var q query
	for pair := range strings.SplitSeq(raw, "&") {
		if pair == "" {
			continue
		}
		name, value, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(name)
		value, valueErr := url.QueryUnescape(value)
		if nameErr != nil || valueErr != nil || q.has(name) || len(q) == maxParams {
			return nil, errInvalidArgument.because("The query is malformed or too long, or repeats a parameter.")
		}
		q = append(q, param{name, value})
	}
	slices.SortFunc(q, func(a, b param) int { return cmp.Compare(a.name, b.name) })
	return q, nil
}

func (q query) find(name string) (string, bool) {
	for _, p := range q {
		if p.name == name {
			return p.value, true
		}
	}
	return "", false
}

func (q query) get(name string) string {
	value, _ := q.find(name)
	return value
}

func (q query) has(name string) bool {
	_, ok := q.find(name)
	return ok
}

// count returns a parameter that is a number from 0 up, or else fallback.
func (q query) count(name string, fallback int) (int, error) {
	text := q.get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, errInvalidArgument.because(name + " must be a number from 0 to 2147483647.")
	}
	return int(n), nil
}

const maxPage = 1000

// pageSize returns a parameter such as max-keys.
func (q query) pageSize(name string) (int, error) {
	n, err := q.count(name, maxPage)
	return min(n, maxPage), err
}

// partNumber returns that parameter, or 0 if there is none.
func (q query) partNumber() (int, error) {
	n, err := q.count("partNumber", 0)
	if q.has("partNumber") && (err != nil || n < 1 || n > maxParts) {
		return 0, errInvalidArgument.because("partNumber must be from 1 to 10000.")
	}
	return n, nil
}

type slashRule bool

const (
	keepSlash   slashRule = true
	escapeSlash slashRule = false
)

// appendEscaped appends s in the percent-encoding of signatures and listings.
func appendEscaped[S string | []byte](b []byte, s S, slash slashRule) []byte {
	const digits = "0123456789ABCDEF"
	for i := range len(s) {
		switch c := s[i]; {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9', 'A' <= c && c <= 'Z',
			c == '-', c == '_', c == '.', c == '~', c == '/' && slash == keepSlash:
			b = append(b, c)
		default:
			b = append(b, '%', digits[c>>4], digits[c&15])
		}
	}
	return b
}
