package agent

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/pmi"
	"github.com/gorun-mpi/gorun/internal/proc"
)

// pmiService is an agent's part in starting MPICH's programs. gorun counts the ranks into each barrier.
type pmiService struct {
	store    *pmi.Store
	shared   int  // the socket that all ranks get if descriptors are short, or else 0
	anyAlone bool // some process has said so on that socket
}

// A pmiRank is what a rank does with the socket that it inherits.
type pmiRank struct {
	// socket is read by the agent's own goroutine, so that it can take the last requests of a rank before its end.
	socket  *os.File // nil once closed
	fd      int
	session *pmi.Session
	began   bool
	refused bool
	alone   bool // a process of the rank has become a world of one, and gorun has yet to hear
}

func (p *pmiRank) active() bool { return p.session != nil && p.session.Active() }

func (p *pmiRank) close() {
	if p.socket != nil {
		_, p.socket = p.socket.Close(), nil
	}
}

func (a *agent) preparePMI() error {
	a.pmi.store = pmi.NewStore(a.plan.PMIName, a.plan.PMIMapping)
	// A Go rank has a fourth descriptor here for a moment, until it has joined.
	if shortage := checkDescriptors(len(a.plan.Ranks), 4); shortage != nil {
		return a.sharePMI(shortage)
	}
	return nil
}

// sharePMI lets a job run that has just the descriptors for Go's ranks. Its one socket can serve nobody.
func (a *agent) sharePMI(shortage error) error {
	socket, theirs, err := pmi.NewSocket()
	if err != nil {
		return err
	}
	a.pmi.shared = theirs
	go func() {
		for lines := bufio.NewScanner(socket); lines.Scan(); {
			_, events := pmi.NewSession(pmi.NewStore("", ""), 0).Feed(append(lines.Bytes(), '\n'))
			a.tasks <- func() {
				if len(events) == 0 || events[0].Kind != pmi.Alone {
					a.fail(fmt.Errorf("to use PMI, %w", shortage))
				} else if !a.pmi.anyAlone {
					a.pmi.anyAlone = true
					a.suspectAll()
				}
			}
		}
	}()
	return nil
}

// suspectAll takes every rank that never joins to be alone, since the shared socket does not show which has said so.
func (a *agent) suspectAll() {
	for _, r := range a.ranks {
		if r.pmi.alone = true; r.exit != nil {
			a.reportAlone(r)
		}
	}
}

// offerPMI returns the descriptor that a rank is about to inherit, and what to call once it has.
func (a *agent) offerPMI(r *rank) (fd int, handedOver func(), err error) {
	if a.pmi.shared != 0 {
		return a.pmi.shared, func() {}, nil
	}
	socket, theirs, err := pmi.NewSocket()
	if err != nil {
		return 0, nil, err
	}
	raw, _ := socket.SyscallConn() // neither call fails on an open file
	_ = raw.Control(func(fd uintptr) { r.pmi.fd = int(fd) })
	r.pmi.socket, r.pmi.session = socket, pmi.NewSession(a.pmi.store, r.Program)
	go a.watchPMI(r, raw)
	return theirs, func() { _ = syscall.Close(theirs) }, nil
}

// watchPMI has a rank's socket read whenever there is something in it, until it is closed.
func (a *agent) watchPMI(r *rank, socket syscall.RawConn) {
	readable := func(fd uintptr) bool {
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		return !errors.Is(err, syscall.EAGAIN)
	}
	for read := make(chan struct{}, 1); socket.Read(readable) == nil; <-read {
		a.tasks <- func() {
			a.readPMI(r)
			read <- struct{}{}
		}
	}
}

// readPMI serves what a rank has sent so far.
func (a *agent) readPMI(r *rank) {
	if r.pmi.socket == nil {
		return
	}
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	n, err := syscall.Read(r.pmi.fd, buffer[:])
	if errors.Is(err, syscall.EAGAIN) {
		return
	}
	wasActive := r.pmi.active()
	if n <= 0 {
		r.pmi.close()
	} else {
		replies, events := r.pmi.session.Feed(buffer[:n])
		for _, e := range events {
			a.handlePMI(r, e)
		}
		a.replyPMI(r, replies)
	}
	if wasActive && (r.pmi.socket == nil || !r.pmi.active()) && r.exit != nil {
		a.checkEnd(r)
	}
}

func (a *agent) handlePMI(r *rank, e pmi.Event) {
	switch e.Kind {
	case pmi.Began:
		if obstacle := a.obstacleToPMI(r); obstacle != "" {
			a.abortPMI(r, StatusFailure, obstacle)
		} else if !r.pmi.began {
			r.pmi.began = true
			a.link.Send(control.Message{Kind: control.PMIInit, Rank: r.Number})
		}
	case pmi.Barrier:
		if r.abort == nil {
			a.link.Send(control.Message{Kind: control.PMIBarrier, Rank: r.Number, Data: e.Data})
		}
	case pmi.Aborted:
		a.abortPMI(r, e.Value, "")
	case pmi.Broken:
		a.abortPMI(r, StatusFailure, "it "+string(e.Data))
	case pmi.Refused:
		if !r.pmi.refused { // a program may well try in a loop
			r.pmi.refused = true
			a.warn("rank %d asked for %s, which gorun does not offer", r.WorldRank, e.Data)
		}
	case pmi.Alone:
		// A child may run alone on purpose. That shows if the rank joins before it ends.
		if r.pmi.alone = true; e.Value == r.pid {
			a.reportAlone(r)
		}
	}
}

func (a *agent) obstacleToPMI(r *rank) string {
	settings, _ := bootstrap.ReadSettings(func(name string) string { return proc.Getenv(a.commands[r.Program].env, name) })
	switch {
	case r.Newcomer:
		return "it uses MPICH, whose world cannot take a newcomer"
	case settings.Encrypt && !a.plan.OneHost:
		return "it uses MPICH, whose data gorun cannot encrypt; leave out -encrypt and " + bootstrap.EnvEncrypt
	}
	return ""
}

// abortPMI fails a rank, which gets no more replies.
func (a *agent) abortPMI(r *rank, status int, reason string) {
	a.handleRank(r, control.Message{Kind: control.Aborted, Rank: r.Number, Value: status, Data: []byte(reason)})
}

// replyPMI never waits: a client reads each reply before it asks again, so there is room.
func (a *agent) replyPMI(r *rank, replies []byte) {
	if len(replies) == 0 || r.pmi.socket == nil || r.abort != nil {
		return
	}
	if n, err := syscall.Write(r.pmi.fd, replies); err == nil && n < len(replies) || errors.Is(err, syscall.EAGAIN) {
		a.abortPMI(r, StatusFailure, "it does not read PMI's replies")
	}
}

// releasePMI ends a barrier.
func (a *agent) releasePMI() {
	for _, r := range a.ranks {
		if r.pmi.session != nil {
			a.replyPMI(r, r.pmi.session.Release())
		}
	}
}

// reportAlone tells gorun of a rank whose only world has been one of its own.
func (a *agent) reportAlone(r *rank) {
	if r.pmi.alone && !r.joined && !r.pmi.began && a.plan.Size > 1 {
		a.link.Send(control.Message{Kind: control.Alone, Rank: r.Number})
	}
	r.pmi.alone = false
}
