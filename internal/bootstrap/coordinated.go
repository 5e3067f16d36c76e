package bootstrap

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/membership"
	"github.com/gorun-mpi/gorun/internal/pmi"
)

// killTime is how long a rank leaves it to a launcher to end the job, which
// then exits with the status of the rank that failed first.
const killTime = time.Second

// coordinated is a rank that gorun did not start, and that the [coordinator] in rank 0 supervises.
type coordinated struct {
	*supervised
	coordinator *coordinator // in rank 0 alone
	launcher    *pmi.Client  // or nil
	// launcherKills says that the launcher ends the job at an abort or a death, and passes on its status.
	launcherKills bool
	host          int
}

// join waits on conn until every rank has arrived, so that Self is whole
// before the rank opens any transport.
func (c *coordinated) join(ctx context.Context, self Self, conn *control.Conn) error {
	if c.coordinator != nil {
		defer warnWhileWaiting(0, c.coordinator.describeMissing)()
	} else {
		defer warnWhileWaiting(self.Rank, func() string { return "other ranks to join; rank 0 lists them" })()
	}
	budget := cores.Available()
	conn.Send(control.Message{Kind: control.Arrived, Value: self.Size, Data: findLocality(budget).encode()})
	stop := context.AfterFunc(ctx, conn.Close)
	welcome, err := awaitWelcome(conn, "lost rank 0 before every rank had joined",
		"rank 0's welcome is malformed; build every rank from the same release")
	if !stop() {
		err = fmt.Errorf("waiting for the other ranks to join: %w", ctx.Err())
		if c.coordinator != nil {
			err = fmt.Errorf("waiting for %s: %w", c.coordinator.describeMissing(), ctx.Err())
		}
	}
	var member *membership.Member
	if err == nil {
		member, err = c.joinGossip(self, conn)
	}
	if err != nil {
		conn.Close()
		c.closeCoordinator()
		return err
	}
	if budget.Throttles(int(welcome.LocalRanks)) { // rank 0 does not know this rank's quota
		welcome.Cores = Throttled
	}
	for name, value := range map[string]int{EnvRank: self.Rank, EnvSize: self.Size, EnvLocalRank: int(welcome.LocalRank)} {
		if os.Getenv(name) == "" {
			_ = os.Setenv(name, strconv.Itoa(value)) // the name is valid
		}
	}
	c.host = int(welcome.Host)
	c.supervised = startSupervised(self, welcome, conn, member, "rank 0", c.end)
	return nil
}

// end is how this rank follows another's failure.
func (c *coordinated) end(status int, reason string) {
	if c.launcherKills {
		time.Sleep(killTime)
	}
	exit(status, reason)
}

func (c *coordinated) Abort(status int, reason string) {
	reason = reason[:min(len(reason), maxReason)]
	fmt.Fprintln(os.Stderr, DescribeAbort(c.self.Rank, status, reason))
	time.AfterFunc(2*killTime, func() { os.Exit(ExitStatus(status)) }) // whoever is stuck, this rank ends
	_ = c.sendLast(control.Message{Kind: control.Aborted, Value: status, Data: []byte(reason)})
	if c.coordinator != nil {
		<-c.coordinator.closed
	}
	if c.launcherKills {
		awaitReader()
		c.launcher.Abort(ExitStatus(status))
		time.Sleep(killTime)
	}
	os.Exit(ExitStatus(status))
}

func (c *coordinated) Finalize() error {
	defer c.Close()
	_ = c.sendLast(control.Message{Kind: control.Finalized}) // rank 0 may have finalized and gone
	if c.coordinator != nil {
		<-c.coordinator.closed
	}
	if c.launcher != nil {
		return c.launcher.Finalize()
	}
	return nil
}

func (c *coordinated) Close() {
	c.supervised.Close()
	c.closeCoordinator()
	if c.launcher != nil {
		c.launcher.Close()
	}
}

func (c *coordinated) closeCoordinator() {
	if c.coordinator != nil {
		c.coordinator.fail(1, "rank 0 left without calling Finalize")
		<-c.coordinator.closed
	}
}
