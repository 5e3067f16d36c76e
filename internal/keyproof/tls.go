package keyproof

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"net"
)

// ErrCertificate is why a TLS handshake fails with a side that has another secret.
var ErrCertificate = errors.New("the other side's certificate does not come from this job's key")

// TLS returns one side of TLS 1.3 over conn, whose handshake has yet to run. The secret
// comes from Sum, and belongs to this connection alone.
//
// Package tls has no pre-shared keys, so both sides derive one signing key from the secret, and
// each demands that the other sign with it. The traffic keys are TLS's own, and so forward secret.
func TLS(conn net.Conn, dialed bool, secret [Size]byte) (*tls.Conn, error) {
	key := ed25519.NewKeyFromSeed(secret[:])
	public := key.Public().(ed25519.PublicKey)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err != nil {
		return nil, fmt.Errorf("making a certificate: %w", err)
	}
	config := &tls.Config{
		MinVersion:         tls.VersionTLS13,
		Certificates:       []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:         tls.RequireAnyClientCert,
		InsecureSkipVerify: true, // there is no authority: VerifyConnection is the check
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return ErrCertificate
			}
			return nil
		},
		SessionTicketsDisabled:      true, // so nothing follows the handshake
		DynamicRecordSizingDisabled: true,
	}
	if dialed {
		return tls.Client(conn, config), nil
	}
	return tls.Server(conn, config), nil
}
