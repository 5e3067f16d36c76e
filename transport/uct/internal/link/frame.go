package link

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
)

// A frame is any of the handshake's four messages. Integers are little-endian.
//
//	| "gorun" | version 1 | step 1 | status 1 | from 8 | to 8 | link 8 | token 8 | nonce 16 | proof 32 |
//
// The proof covers the previous frame, and this one up to the proof. The chain ties
// each proof to both nonces and both workers. A greeting has none, so that an
// unauthenticated connection learns nothing about the key.
type frame struct {
	step     step
	status   status
	from, to uct.WorkerID
	link     uint64
	token    uint64         // a request's PairedEndpoint, its argument for Config.Serve, or a session's ticket
	nonce    keyproof.Nonce // in a reply or confirmation that has a ticket, the path
	proof    [keyproof.Size]byte
}

const (
	magic     = "gorun"
	version   = 1
	proofAt   = 56
	frameSize = proofAt + keyproof.Size
)

type step uint8

const (
	stepGreeting step = iota + 1
	stepRequestLink
	stepRequestService
	stepReply
	stepConfirmation
	stepRequestSecureLink // under the proof, so nobody between can strip the encryption
	stepSecret            // never sent
	stepRequestResume
)

type status uint8

const (
	statusOK status = iota
	statusWrongKey
	statusNoDescriptors
	statusRefused
	statusEncryptionDiffers
)

// ErrEncryptionDiffers is why two workers do not connect when one would talk in the clear.
var ErrEncryptionDiffers = errors.New("one side demands encryption and the other does not; set it on both or on neither")

var (
	errJunk        = errors.New("the other side does not speak this protocol")
	errWrongKey    = errors.New("the other side has a different key; is it part of another job?")
	errOtherWorker = errors.New("reached worker")
	errRefused     = fmt.Errorf("the peer has no such endpoint: %w", uct.ErrClosed)
)

func (s status) err() error {
	switch s {
	case statusOK:
		return nil
	case statusWrongKey:
		return errWrongKey
	case statusNoDescriptors:
		return fdlimit.ErrPeer
	case statusRefused:
		return errRefused
	case statusEncryptionDiffers:
		return ErrEncryptionDiffers
	}
	return errJunk
}

func (f frame) encode() []byte {
	b := append(make([]byte, 0, frameSize), magic...)
	b = append(b, version, byte(f.step), byte(f.status))
	for _, word := range [...]uint64{uint64(f.from), uint64(f.to), f.link, f.token} {
		b = binary.LittleEndian.AppendUint64(b, word)
	}
	return append(append(b, f.nonce[:]...), f.proof[:]...)
}

func decodeFrame(b [frameSize]byte) (frame, error) {
	if string(b[:len(magic)]) != magic {
		return frame{}, errJunk
	}
	if b[5] != version {
		return frame{}, fmt.Errorf("the other side speaks version %d of the handshake, and this side %d; build both from one release", b[5], version)
	}
	return frame{
		step:   step(b[6]),
		status: status(b[7]),
		from:   uct.WorkerID(binary.LittleEndian.Uint64(b[8:])),
		to:     uct.WorkerID(binary.LittleEndian.Uint64(b[16:])),
		link:   binary.LittleEndian.Uint64(b[24:]),
		token:  binary.LittleEndian.Uint64(b[32:]),
		nonce:  keyproof.Nonce(b[40:]),
		proof:  [keyproof.Size]byte(b[proofAt:]),
	}, nil
}

// A brokenError is a failure of the connection, as against something that was said on it.
type brokenError struct{ error }

func (e brokenError) Unwrap() error { return e.error }

func readFrame(r io.Reader) (frame, error) {
	var b [frameSize]byte
	if _, err := io.ReadFull(r, b[:]); err != nil {
		return frame{}, brokenError{fmt.Errorf("the other side hung up: %w", err)}
	}
	return decodeFrame(b)
}

func writeFrame(w io.Writer, f frame) error {
	if _, err := w.Write(f.encode()); err != nil {
		return brokenError{err}
	}
	return nil
}

// transcript is what f's proof covers. The label of its purpose stands for the first bytes of previous, which never vary.
func (f frame) transcript(previous frame) []byte {
	return append(previous.encode()[len(magic)+1:], f.encode()[:proofAt]...)
}

// signed returns f with its proof.
func (f frame) signed(key []byte, previous frame) frame {
	copy(f.proof[:], keyproof.StreamHandshake.Sum(key, f.transcript(previous)))
	return f
}

// proves says whether f's sender knows key, and sent f in answer to previous.
func (f frame) proves(key []byte, previous frame) bool {
	return keyproof.StreamHandshake.Verify(f.proof[:], key, f.transcript(previous))
}

func (f frame) peer() uct.Peer { return uct.Peer{Worker: f.from, Link: f.link} }

// answer makes the frame that follows f.
func (f frame) answer(key []byte, step step, status status) frame {
	return frame{step: step, status: status, from: f.to, to: f.from, link: f.link}.signed(key, f)
}

// answerInSession is an answer that agrees, and offers or takes a session.
func (f frame) answerInSession(key []byte, step step, t ticket, path keyproof.Nonce) frame {
	return frame{step: step, from: f.to, to: f.from, link: f.link, token: t.token(), nonce: path}.signed(key, f)
}

// secret derives from a reply what only the two sides know: the proof of a frame that neither sends.
func (f frame) secret(key []byte) [keyproof.Size]byte {
	return f.answer(key, stepSecret, statusOK).proof
}

// readAnswer reads the frame that follows previous, and checks it.
func readAnswer(r io.Reader, key []byte, previous frame, want step) (frame, error) {
	f, err := readFrame(r)
	switch {
	case err != nil:
		return f, err
	case f.step != want:
		return f, errJunk
	case !f.proves(key, previous):
		return f, errWrongKey
	}
	return f, f.status.err()
}

// A confirmation that takes a session is followed by the dialer's address, so that either side can dial next time.
//
//	| length 2 | address | proof 32 |
func appendAddress(b, key []byte, confirmation frame, address []byte) []byte {
	b = append(binary.LittleEndian.AppendUint16(b, uint16(len(address))), address...)
	return append(b, keyproof.StreamAddress.Sum(key, append(confirmation.encode(), address...))...)
}

func readAddress(r io.Reader, key []byte, confirmation frame) ([]byte, error) {
	var length uint16
	if err := binary.Read(r, binary.LittleEndian, &length); err != nil {
		return nil, err
	}
	b := make([]byte, int(length)+keyproof.Size)
	if _, err := io.ReadFull(r, b); err != nil {
		return nil, err
	}
	if !keyproof.StreamAddress.Verify(b[length:], key, append(confirmation.encode(), b[:length]...)) {
		return nil, errWrongKey
	}
	return b[:length], nil
}
