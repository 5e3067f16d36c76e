package tcp

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"

	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
)

var errImpostor = errors.New("the other side's certificate does not come from this job's key")

// shakeHands is a [link.Config.Secure]. Package tls has no pre-shared keys, so both
// sides derive one signing key from the connection's secret, and each demands that
// the other sign with it. The traffic keys are TLS's own, and so forward secret.
func shakeHands(conn link.Conn, dialed bool, secret [ed25519.SeedSize]byte) (*tlsStream, error) {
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
				return errImpostor
			}
			return nil
		},
		SessionTicketsDisabled:      true, // so nothing follows the handshake
		DynamicRecordSizingDisabled: true,
	}
	side := tls.Server
	if dialed {
		side = tls.Client
	}
	s := &tlsStream{pipe: pipe{Conn: conn}}
	s.conn = side(&s.pipe, config)
	if err := s.conn.Handshake(); err != nil {
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	s.pipe = pipe{}
	return s, nil
}
