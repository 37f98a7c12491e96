package s3gw

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	algorithmV4  = "AWS4-HMAC-SHA256"
	timeFormatV4 = "20060102T150405Z"
	maxSkew      = 15 * time.Minute
	maxExpiry    = 7 * 24 * time.Hour
	maxScope     = 128
	emptySHA256  = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
)

// claim is a Signature V4 as the client states it.
type claim struct {
	credential    string // the access key, a slash and the scope
	signedHeaders string
	signature     string
	time          string
}

// signingScope identifies a signing key. The scope is DATE/REGION/s3/aws4_request.
type signingScope struct{ secret, scope string }

// signer checks a chain of signatures: the request's, then those of its chunks.
type signer struct {
	key         []byte
	time, scope string
	previous    [2 * sha256.Size]byte // the last valid signature, in hex
}

func parseAuthorization(header string) (c claim, err error) {
	fields, ok := strings.CutPrefix(header, algorithmV4+" ")
	if !ok {
		return c, errUnsupportedScheme
	}
	for field := range strings.SplitSeq(fields, ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(field), "="); name {
		case "Credential":
			c.credential = value
		case "SignedHeaders":
			c.signedHeaders = value
		case "Signature":
			c.signature = value
		default:
			return c, errBadAuthorization
		}
	}
	if c.credential == "" || c.signedHeaders == "" || c.signature == "" {
		return c, errBadAuthorization
	}
	return c, nil
}

func (r *request) verifyHeaderV4(authorization string) error {
	c, err := parseAuthorization(authorization)
	if err != nil {
		return err
	}
	if c.time = r.header("X-Amz-Date"); c.time == "" {
		if date, err := http.ParseTime(r.header("Date")); err == nil {
			c.time = date.Format(timeFormatV4)
		}
	}
	signed, err := time.Parse(timeFormatV4, c.time)
	if err != nil {
		return errAccessDenied.because("AWS authentication requires a valid Date or x-amz-date header")
	}
	if r.gateway.now().Sub(signed).Abs() > maxSkew {
		return errSkewed
	}
	if r.payloadHash = r.header("X-Amz-Content-Sha256"); r.payloadHash == "" {
		if r.ContentLength != 0 {
			return errInvalidRequest.because("Missing required header for this request: x-amz-content-sha256")
		}
		r.payloadHash = emptySHA256
	}
	return r.verifyV4(c, errBadAuthorization)
}

func (r *request) verifyQueryV4() error {
	q := r.query
	c := claim{q.get("X-Amz-Credential"), q.get("X-Amz-SignedHeaders"), q.get("X-Amz-Signature"), q.get("X-Amz-Date")}
	signed, timeErr := time.Parse(timeFormatV4, c.time)
	seconds, expiryErr := strconv.ParseUint(q.get("X-Amz-Expires"), 10, 32)
	expiry, age := time.Duration(seconds)*time.Second, r.gateway.now().Sub(signed)
	switch {
	case q.get("X-Amz-Algorithm") != algorithmV4, timeErr != nil, expiryErr != nil:
		return errBadPresign
	case expiry > maxExpiry:
		return errBadPresign.because("X-Amz-Expires must be at most a week (604800 seconds).")
	case age < -maxSkew:
		return errAccessDenied.because("Request is not valid yet")
	case age > expiry:
		return errExpired
	}
	r.payloadHash = unsignedPayload
	if hash, ok := q.find("X-Amz-Content-Sha256"); ok {
		r.payloadHash = hash
	} else if c.signs("X-Amz-Content-Sha256") {
		r.payloadHash = r.header("X-Amz-Content-Sha256")
	}
	if err := r.verifyV4(c, errBadPresign); err != nil {
		return err
	}
	r.adoptHeaderParams()
	return nil
}

func (c *claim) signs(header string) bool {
	for name := range strings.SplitSeq(c.signedHeaders, ";") {
		if len(name) == len(header) && strings.EqualFold(name, header) {
			return true
		}
	}
	return false
}

// verifyV4 accepts any region, since a client's default is as good as another.
func (r *request) verifyV4(c claim, malformed *apiError) error {
	accessKey, scope, _ := strings.Cut(c.credential, "/")
	if len(scope) > maxScope || strings.Count(scope, "/") != 3 ||
		!strings.HasPrefix(scope, c.time[:8]) || !strings.HasSuffix(scope, "/s3/aws4_request") || !c.signs("Host") {
		return malformed
	}
	secret, err := r.findSecret(accessKey)
	if err != nil {
		return err
	}
	for name := range r.Header {
		// Otherwise whoever holds a URL for one PUT could add x-amz-copy-source.
		if strings.HasPrefix(name, "X-Amz-") && name != "X-Amz-Content-Sha256" && !c.signs(name) {
			return errAccessDenied.because("There were headers present in the request which were not signed")
		}
	}
	canonical, err := r.appendCanonical(make([]byte, 0, 1024), c.signedHeaders)
	if err != nil {
		return err
	}

	key, cached := r.gateway.signingKeys.GetIfPresent(signingScope{secret, scope})
	if !cached {
		key = []byte("AWS4" + secret)
		for part := range strings.SplitSeq(scope, "/") {
			key = hmacSHA256(key, []byte(part))
		}
	}
	r.signer = signer{key: key, time: c.time, scope: scope}
	if !r.signer.verify(algorithmV4, nil, sha256.Sum256(canonical), c.signature) {
		return errBadSignature
	}
	if !cached {
		r.gateway.signingKeys.Set(signingScope{secret, strings.Clone(scope)}, key)
	}
	return nil
}

// appendCanonical appends the canonical request.
func (r *request) appendCanonical(b []byte, signedHeaders string) ([]byte, error) {
	b = append(append(b, r.Method...), '\n')
	b = append(appendEscaped(b, r.URL.Path, keepSlash), '\n')
	start := len(b)
	for _, p := range r.query {
		if r.presigned && p.name == "X-Amz-Signature" {
			continue
		}
		if len(b) > start {
			b = append(b, '&')
		}
		b = append(appendEscaped(b, p.name, escapeSlash), '=')
		b = appendEscaped(b, p.value, escapeSlash)
	}
	b = append(b, '\n')
	for name := range strings.SplitSeq(signedHeaders, ";") {
		// Naming one long header many times must not multiply it.
		if len(b) > 4*maxHeaderBytes {
			return nil, errBadSignature
		}
		b = append(r.appendSignedHeader(append(append(b, name...), ':'), name), '\n')
	}
	b = append(append(append(b, '\n'), signedHeaders...), '\n')
	return append(b, r.payloadHash...), nil
}

func (r *request) appendSignedHeader(b []byte, name string) []byte {
	// Package net/http moves these out of the header map.
	switch name {
	case "host":
		return append(b, r.Host...)
	case "transfer-encoding":
		return append(b, strings.Join(r.TransferEncoding, ",")...)
	}
	// The name's canonical form is built past the end of b, to save an allocation.
	start := len(b)
	b = append(b, name...)
	for i := start; i < len(b); i++ {
		if (i == start || b[i-1] == '-') && 'a' <= b[i] && b[i] <= 'z' {
			b[i] -= 'a' - 'A'
		}
	}
	values := r.Header[string(b[start:])]
	b = b[:start]
	for i, value := range values {
		if i > 0 {
			b = append(b, ',')
		}
		for j := range len(value) {
			switch {
			case !isBlank(value[j]):
				b = append(b, value[j])
			case j > 0 && !isBlank(value[j-1]):
				b = append(b, ' ')
			}
		}
	}
	return b
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// verify checks the signature of a string made of the kind, the time, the
// scope, the lines of chain and the digest.
func (s *signer) verify(kind string, chain []byte, digest [sha256.Size]byte, signature string) bool {
	text := make([]byte, 0, 320)
	for _, line := range [...]string{kind, s.time, s.scope} {
		text = append(append(text, line...), '\n')
	}
	text = hex.AppendEncode(append(text, chain...), digest[:])
	hex.Encode(s.previous[:], hmacSHA256(s.key, text))
	return hmac.Equal(s.previous[:], []byte(signature))
}

func (s *signer) verifyChunk(digest [sha256.Size]byte, signature string) bool {
	return s.verify(algorithmV4+"-PAYLOAD", slices.Concat(s.previous[:], []byte("\n"+emptySHA256+"\n")), digest, signature)
}

func (s *signer) verifyTrailer(digest [sha256.Size]byte, signature string) bool {
	return s.verify(algorithmV4+"-TRAILER", slices.Concat(s.previous[:], []byte("\n")), digest, signature)
}

func hmacSHA256(key, text []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(text)
	return mac.Sum(nil)
}
