// Package report turns what ranks say of themselves into words and pictures: who
// waits for whom, where the time went, and a timeline. It does no I/O but to a writer.
// Ranks are the world's throughout.
package report

import (
	"fmt"
	"path/filepath"
	"time"
)

// An Observer answers for one rank. Its methods may be called from any goroutine, at any time.
type Observer interface {
	// Sample is cheap, and disturbs nothing.
	Sample() Sample
	Snapshot() Snapshot
	// Recording is empty unless the job is profiled or traced.
	Recording() Recording
}

// A Site is a call in the user's program.
type Site struct {
	// Call is its name in package mpi, such as Recv or Window.Lock, or else in C.
	Call string
	// File is empty if no goroutine of the user's is in the call, or a C program has no debug information.
	File string
	Line int
}

// place shortens the file's path to its folder and name.
func (s Site) place() string {
	if s.File == "" {
		return ""
	}
	folder, name := filepath.Split(s.File)
	return fmt.Sprintf("%s:%d", filepath.Join(filepath.Base(folder), name), s.Line)
}

// A Snapshot is where one rank stands.
type Snapshot struct {
	Waits []Wait
	// Unmatched are the oldest of the messages that no receive has taken.
	Unmatched []Message
	// Outages are the links that do not work.
	Outages  []Outage
	Failures []Failure
}

// Peers that are not a rank.
const (
	AnyRank = -1
	NoRank  = -2
)

// Tags that are not one.
const (
	AnyTag = -1
	NoTag  = -2
)

// A Wait is a goroutine that is blocked in a call, or keeps trying one.
type Wait struct {
	Site
	// Operation is what the call waits for, where its name does not tell: "Irecv", or "Bcast of 3 int with root 0".
	Operation string
	Direction Direction
	Peer, Tag int
	// Comm tells communicators apart. It is 0 for the world.
	Comm   uint64
	Waited time.Duration
	// Retrying says that the call has come to nothing before. Waited then counts from the first try.
	Retrying bool
	// Busy says that the rank does not sleep between those tries. It may be computing, and so need not be stuck.
	Busy bool
}

// A Direction says how a wait depends on its peer.
type Direction uint8

// The directions.
const (
	Mutual Direction = iota // as in a collective
	Sending
	Receiving
)

// A Message is one that has arrived, or whose sender has said that it is ready to send.
type Message struct {
	Source, Tag int
	Comm        uint64
	// Contents is such as "12 float64".
	Contents string
}

// A RankStatus is what is known of one rank.
type RankStatus struct {
	State State
	// Snapshot is set if the state is Answered.
	Snapshot Snapshot
}

// A State is what became of a query to a rank.
type State uint8

// The states.
const (
	Silent State = iota // it did not answer in time
	Answered
	NotJoined // it has not called Init
	Joining   // it waits in Init for the others
	UsesPMI   // it runs another MPI library
	Finished
	Dead
	Unadmitted // it is a newcomer, and waits in Init
	Withdrawn  // it was a newcomer, and ended before it was admitted, so no report names it
)
