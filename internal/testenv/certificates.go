package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// certificates are the paths of a private CA and of a server certificate for 127.0.0.1 that it signed.
type certificates struct{ ca, cert, key string }

func newCertificates(t testing.TB) *certificates {
	t.Helper()
	dir := t.TempDir()
	write := func(name, kind string, der []byte, err error) string {
		must(t, err)
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	issue := func(name string) (*x509.Certificate, *ecdsa.PrivateKey) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must(t, err)
		now := time.Now()
		return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-time.Hour), NotAfter: now.Add(24 * time.Hour)}, key
	}
	ca, caKey := issue("test CA")
	ca.IsCA, ca.BasicConstraintsValid, ca.KeyUsage = true, true, x509.KeyUsageCertSign
	server, serverKey := issue("test server")
	server.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}

	var c certificates
	der, err := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	c.ca = write("ca.pem", "CERTIFICATE", der, err)
	der, err = x509.CreateCertificate(rand.Reader, server, ca, serverKey.Public(), caKey)
	c.cert = write("cert.pem", "CERTIFICATE", der, err)
	der, err = x509.MarshalPKCS8PrivateKey(serverKey)
	c.key = write("key.pem", "PRIVATE KEY", der, err)
	return &c
}
