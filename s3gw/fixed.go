package s3gw

import (
	"encoding/xml"
	"net/http"
)

// emptyAnswer is the operation that reads a setting which is at its default.
func emptyAnswer(root string) func(*request) error {
	return func(r *request) error { return r.reply(r.result(root)) }
}

// notConfigured is the operation that reads a setting which no bucket has.
func notConfigured(code string) func(*request) error {
	return func(*request) error {
		return &apiError{http.StatusNotFound, code, "The bucket has no such configuration."}
	}
}

// checkExists fails if the request names an object that is not there.
func (r *request) checkExists() (err error) {
	if r.key != "" {
		_, err = r.bucket.findSettled(r.key)
	}
	return err
}

func (r *request) getObjectTagging() error {
	if err := r.checkExists(); err != nil {
		return err
	}
	d := r.result("Tagging")
	d.text("TagSet", "")
	return r.reply(d)
}

func (r *request) getACL() error {
	if err := r.checkExists(); err != nil {
		return err
	}
	d := r.result("AccessControlPolicy")
	d.owner("Owner")
	d.raw(`<AccessControlList><Grant><Grantee xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:type="CanonicalUser">` +
		ownerFields + `</Grantee><Permission>FULL_CONTROL</Permission></Grant></AccessControlList>`)
	return r.reply(d)
}

type grant struct {
	ID         string `xml:"Grantee>ID"`
	Permission string
}

// putACL accepts the one ACL that everything has. s3cmd sends it back when it moves an object.
func (r *request) putACL() error {
	if err := r.checkExists(); err != nil {
		return err
	}
	body, err := r.readBody()
	if err != nil {
		return err
	}
	var policy struct {
		Grants []grant `xml:"AccessControlList>Grant"`
	}
	canned := len(body) == 0 && r.header("X-Amz-Acl") != ""
	if !canned && (xml.Unmarshal(body, &policy) != nil || len(policy.Grants) != 1 || policy.Grants[0] != grant{ownerID, "FULL_CONTROL"}) {
		return errNotImplemented.because("The only ACL is private.")
	}
	r.respond(http.StatusOK)
	return nil
}
