package server

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wsfsd/wsfsd/internal/control"
)

// certificate is what S3 and HTTP are served with over TLS.
type certificate struct {
	config *tls.Config
	leaf   *x509.Certificate
	// bundle is the certificate's file if that holds its own root, which no client trusts unless told to.
	bundle string
}

// loadCertificate returns nil if no files are named.
func loadCertificate(certFile, keyFile string) (*certificate, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	c, err := readCertificate(certFile, keyFile)
	if err != nil {
		return nil, control.Errorf(control.Failed, "load the TLS certificate: %v", err).
			WithHint("--tls-cert takes a PEM certificate chain, and --tls-key its unencrypted PEM key.")
	}
	return c, nil
}

func readCertificate(certFile, keyFile string) (*certificate, error) {
	certPEM, certErr := os.ReadFile(certFile)
	keyPEM, keyErr := os.ReadFile(keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	bom := []byte("\uFEFF")
	pair, err := tls.X509KeyPair(bytes.TrimPrefix(certPEM, bom), bytes.TrimPrefix(keyPEM, bom))
	if err != nil {
		return nil, err
	}
	last, err := x509.ParseCertificate(pair.Certificate[len(pair.Certificate)-1])
	if err != nil {
		return nil, err
	}
	c := &certificate{config: &tls.Config{Certificates: []tls.Certificate{pair}}, leaf: pair.Leaf}
	if bytes.Equal(last.RawIssuer, last.RawSubject) {
		c.bundle, err = filepath.Abs(certFile)
	}
	return c, err
}

// host returns the name by which a client should reach the server at ip, for the certificate to match.
func (c *certificate) host(ip string) string {
	names := append([]string{ip, "localhost"}, c.leaf.DNSNames...)
	i := slices.IndexFunc(names, func(name string) bool {
		return !strings.Contains(name, "*") && c.leaf.VerifyHostname(name) == nil
	})
	return names[max(i, 0)]
}
