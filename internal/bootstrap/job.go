// Package bootstrap tells a rank who it is, where the others are, and who has died.
//
// A rank keeps a control stream to whatever supervises it: under gorun, its
// host's agent, and otherwise the root coordinator inside rank 0, which it finds
// through GORUN_SEED or PMI. Either way the addresses travel by memberlist,
// tunnelled through that stream.
package bootstrap

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/gorun-mpi/gorun/internal/report"
	"github.com/gorun-mpi/gorun/internal/roster"
)

// A Job is one rank's view of whatever started it.
type Job interface {
	// Self is known at once, before any exchange.
	Self() Self
	// Exchange publishes this rank's address and returns every rank's, in rank
	// order. It is called once, and has no deadline but its context.
	Exchange(ctx context.Context, address []byte) ([]Member, error)
	// Enter takes the place of Exchange in a newcomer. It returns once a Repair or a Grow has admitted this process.
	Enter(ctx context.Context, address []byte) (World, error)
	// Admit passes on what the living ranks have agreed to ask, and waits for the answer or for this rank's end.
	Admit(request roster.Request) (World, error)
	// JoinersWait reports whether, at the last news, a request for joiners would have admitted any.
	JoinersWait() bool
	// Watch has died called once with the id of each process that dies or has died, from
	// another goroutine. It is called once, after Exchange.
	Watch(died func(id int))
	// Listen has read called with each note for this rank, in order, from another
	// goroutine. It is called once, after Exchange.
	Listen(read func(from int, n Note))
	// Tell sends another process a note. It does not block.
	Tell(id int, n Note)
	// Observe has the launcher's queries about this rank go to observer, which
	// must answer until Finalize or Close has returned. It is called once, after Exchange.
	Observe(observer report.Observer)
	// Abort ends the whole job with this status. The reason, if any, is shown
	// to the user, unless another failure came first. Abort does not return.
	// In a job that survives, an abort with a reason is only this rank's death.
	Abort(status int, reason string)
	// Finalize records that this rank finished well, and frees all resources.
	Finalize() error
	// Close frees all resources of a rank that did not finish well.
	Close()
}

// Self is what a rank knows before it meets the others.
type Self struct {
	// Size counts the world ranks that had been given out when this process started.
	Rank, Size int
	// ID is as in a [Member]. Newcomer says that the process comes into a job that is already running.
	ID       int
	Newcomer bool
	// Program counts from 1 which of gorun's programs this is. It is 0 under any other launcher.
	Program int
	// Key is the job's secret, 32 bytes long.
	Key []byte
	// OneHost says that every rank is on this host, so nothing need listen beyond loopback.
	OneHost bool
	// HostMemory, unless its File is nil, is shared by the Workers ranks of this host, and
	// Index is this rank's number among them. The file is open until Exchange or Close.
	HostMemory struct {
		File           *os.File
		Index, Workers int
	}
	// Transports are those allowed for users' data. Empty allows all.
	Transports []string
	// Devices are the allowed network interfaces, by name or CIDR block. Empty allows all.
	Devices []string
	// Ports are those that a listener on the network may take, both ends included. Zero allows any.
	Ports struct{ Low, High int }
	// Encrypt says that data between hosts must be encrypted.
	Encrypt bool
	// Timeout is how long a rank tries to reach another before it tells the job. Zero sets no limit.
	Timeout time.Duration
	// Profile and Trace say what the launcher wants of the observer's recording.
	Profile, Trace bool
	// Cores says how much processor this rank can count on.
	Cores Cores
	// LocalRanks counts those of its host, if they are processes.
	LocalRanks int
	// Warnings stands in for standard error, unless it is nil. Each warning is one write.
	Warnings io.Writer
}

func (s *Self) shareMemory(file *os.File, index, workers int) {
	if m := &s.HostMemory; file != nil {
		m.File, m.Index, m.Workers = file, index, workers
	}
}

// Cores says how the ranks of a host share its processors.
type Cores uint8

const (
	// Dedicated means that there is a core for every rank.
	Dedicated Cores = iota
	// Oversubscribed means that there are more ranks than cores.
	Oversubscribed
	// Throttled means that a CPU quota does not pay for a core for every rank.
	Throttled
	// OneProcess means that the ranks are goroutines of one process.
	OneProcess
)

// A Member is one process as the others see it.
type Member struct {
	// ID is a number that no other process of the job ever takes. Rank is its world rank, which a replacement inherits.
	// For the processes that start a job, the two are the same.
	ID, Rank int
	// Address is empty if the rank died before it gave one, in a job that survives.
	Address []byte
	// Host numbers the hosts from 0, in the order of their lowest ranks.
	Host int
}
