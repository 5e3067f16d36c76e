package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/pmi"
)

// killTime is how long a rank leaves it to a launcher to end the job, which
// then exits with the status of the rank that failed first.
const killTime = time.Second

// chaired is a rank that gorun did not start, and that rank 0's [chair] supervises.
type chaired struct {
	*supervised
	chair    *chair      // in rank 0 alone
	launcher *pmi.Client // or nil
	// launcherKills says that the launcher ends the job at an abort or a death, and passes on its status.
	launcherKills bool
}

// takeSeat waits on conn until every rank has arrived, so that Self is whole
// before the rank opens any transport.
func (c *chaired) takeSeat(ctx context.Context, self Self, conn *control.Conn) error {
	if c.chair != nil {
		defer remind(0, c.chair.absentees)()
	} else {
		defer remind(self.Rank, func() string { return "other ranks to join; rank 0 lists them" })()
	}
	budget := cores.Available()
	conn.Send(control.Message{Kind: control.Arrived, Value: self.Size, Data: findWhereabouts(budget).encode()})
	stop := context.AfterFunc(ctx, conn.Close)
	seat, err := awaitSeat(conn)
	if !stop() {
		err = fmt.Errorf("waiting for the other ranks to join: %w", ctx.Err())
		if c.chair != nil {
			err = fmt.Errorf("waiting for %s: %w", c.chair.absentees(), ctx.Err())
		}
	}
	if err != nil {
		conn.Close()
		c.closeChair()
		return err
	}
	self.Supervised, self.OneHost, self.Timeout = true, seat.localRanks == self.Size, defaultTimeout
	switch {
	case budget.Throttles(seat.localRanks):
		self.Cores = Throttled
	case seat.crowded:
		self.Cores = Crowded
	}
	for name, value := range map[string]int{EnvRank: self.Rank, EnvSize: self.Size, EnvLocalRank: seat.localRank} {
		if os.Getenv(name) == "" {
			_ = os.Setenv(name, strconv.Itoa(value)) // the name is valid
		}
	}
	c.supervised = newSupervised(self, conn, "rank 0", c.end)
	go c.listen()
	return nil
}

func awaitSeat(conn *control.Conn) (seat, error) {
	m, err := conn.Receive()
	if err != nil {
		return seat{}, fmt.Errorf("lost rank 0 before every rank had joined: %w", err)
	}
	if m.Kind == control.Refused || m.Kind == control.Ended {
		return seat{}, errors.New(string(m.Data))
	}
	s, ok := decodeSeat(m.Data)
	if m.Kind != control.Welcome || !ok {
		return seat{}, errors.New("rank 0's welcome is malformed; build every rank from the same release")
	}
	return s, nil
}

// end is how this rank follows another's failure.
func (c *chaired) end(status int, reason string) {
	if c.launcherKills {
		time.Sleep(killTime)
	}
	exit(status, reason)
}

func (c *chaired) Abort(status int, reason string) {
	reason = reason[:min(len(reason), maxReason)]
	fmt.Fprintln(os.Stderr, DescribeAbort(c.self.Rank, status, reason))
	time.AfterFunc(2*killTime, func() { os.Exit(ExitStatus(status)) }) // whoever is stuck, this rank ends
	_ = c.sayLast(control.Message{Kind: control.Aborted, Value: status, Data: []byte(reason)})
	if c.chair != nil {
		<-c.chair.closed
	}
	if c.launcherKills {
		awaitReader()
		c.launcher.Abort(ExitStatus(status))
		time.Sleep(killTime)
	}
	os.Exit(ExitStatus(status))
}

func (c *chaired) Finalize() error {
	defer c.Close()
	_ = c.sayLast(control.Message{Kind: control.Finalized}) // rank 0 may have finalized and gone
	if c.chair != nil {
		<-c.chair.closed
	}
	if c.launcher != nil {
		return c.launcher.Finalize()
	}
	return nil
}

func (c *chaired) Close() {
	c.supervised.Close()
	c.closeChair()
	if c.launcher != nil {
		c.launcher.Close()
	}
}

func (c *chaired) closeChair() {
	if c.chair != nil {
		c.chair.fail(1, "rank 0 left without calling Finalize")
		<-c.chair.closed
	}
}
