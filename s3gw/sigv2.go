package s3gw

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// verifyQueryV2 checks a URL presigned with Signature V2, as s3cmd and boto3 make them.
func (r *request) verifyQueryV2() error {
	expires, err := strconv.ParseInt(r.query.get("Expires"), 10, 64)
	if err != nil {
		return errBadPresign
	}
	secret, err := r.findSecret(r.query.get("AWSAccessKeyId"))
	if err != nil {
		return err
	}
	r.adoptHeaderParams()
	mac := hmac.New(sha1.New, []byte(secret))
	mac.Write([]byte(r.stringToSignV2()))
	if !hmac.Equal(base64.StdEncoding.AppendEncode(nil, mac.Sum(nil)), []byte(r.query.get("Signature"))) {
		return errBadSignature
	}
	if r.gateway.now().Unix() > expires {
		return errExpired
	}
	r.payloadHash = unsignedPayload
	return nil
}

func (r *request) stringToSignV2() string {
	lines := []string{r.Method, r.header("Content-Md5"), r.header("Content-Type"), r.query.get("Expires")}
	amz := map[string]string{}
	for name := range r.Header {
		if strings.HasPrefix(name, "X-Amz-") {
			amz[strings.ToLower(name)] = r.header(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(amz)) {
		lines = append(lines, name+":"+amz[name])
	}
	path, separator := r.URL.EscapedPath(), "?"
	if r.key == "" && !strings.HasSuffix(path, "/") {
		path += "/"
	}
	for _, p := range r.query {
		if isSubresource(p.name) && p.name != "list-type" || p.name == "partNumber" || p.name == "versionId" || strings.HasPrefix(p.name, "response-") {
			path += separator + p.name
			if separator = "&"; p.value != "" {
				path += "=" + p.value
			}
		}
	}
	return strings.Join(append(lines, path), "\n")
}
