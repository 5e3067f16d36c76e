// Package handover lets a process start a child as another process of the same user and machine
// would have: with its descriptors, environment, directory and processors. So an agent can
// be gorun's child in all but descent, while it belongs to a Slurm step.
//
//	giver                              taker
//	  │ ── a description ─────────────►  │
//	  │ ◄─ one byte, if it can follow ─  │  until here, nothing is handed over
//	  │ ── one byte with each file ───►  │
package handover

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/cores"
)

type description struct {
	Env     []string
	Dir     string
	Root    fileID // another root means that a container lies between the two
	CPUs    []int
	Numbers []int // of the files that follow
}

type fileID struct{ Device, Inode uint64 }

func rootID() fileID {
	var stat syscall.Stat_t
	_ = syscall.Stat("/", &stat)              // a failure matches no root that can be seen
	return fileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // the type differs between systems
}

// A Giver waits for one taker, on an abstract socket.
type Giver struct{ listener *net.UnixListener }

// Listen returns a giver, which the caller must close.
func Listen() (*Giver, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: "@gorun-" + rand.Text()})
	return &Giver{listener}, err
}

// Address is what the taker needs.
func (g *Giver) Address() string { return g.listener.Addr().String() }

// Close turns away any taker that has yet to come.
func (g *Giver) Close() { _ = g.listener.Close() }

// Give waits for the taker, and gives it descriptors, by the numbers that its child is to have them at.
// After an error the taker starts no child.
func (g *Giver) Give(ctx context.Context, files map[int]int) error {
	defer context.AfterFunc(ctx, g.Close)()
	conn, err := g.accept()
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	d := description{Env: os.Environ(), Root: rootID(), CPUs: cores.Available().CPUs, Numbers: slices.Sorted(maps.Keys(files))}
	if d.Dir, err = os.Getwd(); err != nil {
		return err
	}
	if err := gob.NewEncoder(conn).Encode(d); err != nil {
		return err
	}
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		return err
	}
	for _, number := range d.Numbers {
		if _, _, err := conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(files[number]), nil); err != nil {
			return err
		}
	}
	return nil
}

func (g *Giver) accept() (*net.UnixConn, error) {
	for {
		conn, err := g.listener.AcceptUnix()
		if err != nil || sameUser(conn) {
			return conn, err
		}
		_ = conn.Close()
	}
}

// Take calls start with what the giver's child would have, and closes the files afterwards.
func Take(address string, start func(syscall.ProcAttr) error) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: address})
	if err != nil {
		return err
	}
	defer conn.Close()
	if !sameUser(conn) {
		return errors.New("gorun is not known to be the same user's")
	}
	var d description
	if err := gob.NewDecoder(conn).Decode(&d); err != nil {
		return err
	}
	if d.Root != rootID() {
		return errors.New("gorun is in a container, and the step is outside it")
	}
	if _, err := os.Stat(d.Dir); err != nil {
		return err
	}
	if _, err := conn.Write([]byte{0}); err != nil {
		return err
	}
	attr := syscall.ProcAttr{Env: d.Env, Dir: d.Dir}
	for _, number := range d.Numbers {
		fd, err := receiveFile(conn)
		if err != nil {
			return fmt.Errorf("cannot take descriptor %d: %w", number, err)
		}
		defer syscall.Close(fd)
		const closed = ^uintptr(0)
		attr.Files = append(append(attr.Files, slices.Repeat([]uintptr{closed}, number-len(attr.Files))...), uintptr(fd))
	}
	if slices.Equal(d.CPUs, cores.Available().CPUs) {
		return start(attr)
	}
	return cores.Bound(d.CPUs, func() error { return start(attr) })
}

func receiveFile(conn *net.UnixConn) (int, error) {
	rights := make([]byte, syscall.CmsgSpace(4))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return 0, err
	}
	if messages, _ := syscall.ParseSocketControlMessage(rights[:n]); len(messages) == 1 {
		if fds, _ := syscall.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return 0, errors.New("none came")
}
