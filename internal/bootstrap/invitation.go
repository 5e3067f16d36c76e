package bootstrap

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/control"
)

// An Invitation is what gorun -open writes, as JSON, and all that gorun -join needs.
type Invitation struct {
	Secret    string   `json:"key"`
	Addresses []string `json:"addresses"`
}

const maxInvitation = 1 << 20

// Invite listens for joiners, on the interfaces and ports that settings allow.
func Invite(secret string, settings Self) (Invitation, []*control.Listener, error) {
	sockets, addresses, err := listenAnywhere(settings, false)
	var listeners []*control.Listener
	for _, socket := range sockets {
		listeners = append(listeners, control.ListenTLS(socket, KeyFromSecret(secret)))
	}
	return Invitation{secret, addresses}, listeners, err
}

// CheckInvitationPath says whether writing an invitation there would lose anything but an older one.
func CheckInvitationPath(path string) error {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a plain file")
	case info.Size() > 0:
		if _, err := ReadInvitation(path); err != nil {
			return errors.New("it holds something else; remove it, or choose another name")
		}
	}
	return nil
}

// Write makes the file in one step, so that whoever waits for it never reads a part. Only its owner can read it.
func (i Invitation) Write(path string) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".gorun-*")
	if err != nil {
		return err
	}
	if err = errors.Join(json.NewEncoder(file).Encode(i), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// Withdraw removes the file, unless another job has taken its name.
func (i Invitation) Withdraw(path string) {
	if found, err := ReadInvitation(path); err == nil && found.Secret == i.Secret {
		_ = os.Remove(path)
	}
}

// ReadInvitation reads what [Invitation.Write] wrote.
func ReadInvitation(path string) (Invitation, error) {
	file, err := os.Open(path)
	if err != nil {
		return Invitation{}, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxInvitation))
	if err != nil {
		return Invitation{}, err
	}
	return decodeInvitation(text)
}

func decodeInvitation(text []byte) (i Invitation, err error) {
	if err = json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &i); err == nil && (i.Secret == "" || len(i.Addresses) == 0) {
		err = errors.New("it lacks a key or an address")
	}
	if err != nil {
		return i, fmt.Errorf("it is not as gorun -open writes it, which is JSON in UTF-8: %w", err)
	}
	return i, nil
}

// Dial connects to the job's gorun.
func (i Invitation) Dial(ctx context.Context) (*control.Conn, error) {
	limited, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	conn, err := dialAny(limited, i.Addresses, KeyFromSecret(i.Secret), 0)
	switch {
	case err == nil:
		return conn, nil
	case errors.Is(err, control.ErrVersion):
		return nil, fmt.Errorf("the job's gorun speaks another protocol version than this one. Tried:\n%w", err)
	case errors.Is(err, control.ErrWrongKey):
		return nil, errors.New("wrong key: the file has been changed, or its job has ended and another listens there now")
	case (errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, io.EOF)) && limited.Err() == nil:
		return nil, fmt.Errorf("the job has ended, or this host cannot reach it. Tried:\n%w", err)
	default:
		return nil, fmt.Errorf("the job's gorun does not answer. Tried:\n%w", err)
	}
}
