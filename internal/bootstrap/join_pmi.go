package bootstrap

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/pmi"
	"github.com/gorun-mpi/gorun/internal/slurm"
)

const envOpenMPISize = "OMPI_COMM_WORLD_SIZE"

// pmiTaken is set by the first Init, since the descriptor's number is reused afterwards.
var pmiTaken atomic.Bool

// joinPMI joins a job that Hydra or srun started. PMI serves only to find rank
// 0: that keeps the launcher's work linear, and srun by itself ends no job
// when a rank dies.
func joinPMI(ctx context.Context) (Job, error) {
	rank, rankErr := strconv.Atoi(os.Getenv(pmi.EnvRank))
	size, sizeErr := strconv.Atoi(os.Getenv(pmi.EnvSize))
	if rankErr != nil || sizeErr != nil || rank < 0 || rank >= size || size > MaxSize {
		return nil, fmt.Errorf("%s=%q and %s=%q name no rank of a job of up to %d", pmi.EnvRank, os.Getenv(pmi.EnvRank), pmi.EnvSize, os.Getenv(pmi.EnvSize), MaxSize)
	}
	if size == 1 {
		return newAlone(), nil
	}
	launcher, err := openPMI()
	if err != nil {
		return nil, err
	}
	// Hydra may itself run in a step. Slurm's own abort would lose the status.
	c := &coordinated{launcher: launcher, launcherKills: os.Getenv(pmi.EnvLocalRanks) != "" || slurm.StepTasks() == 0}
	self := newSelf(rank, size, nil)
	conn, err := c.findCoordinator(ctx, &self)
	if err == nil {
		err = c.join(ctx, self, conn)
	}
	if err != nil {
		if ctx.Err() == nil && conn == nil { // no coordinator has heard of this rank, so the others would wait for ever
			fmt.Fprintln(os.Stderr, DescribeAbort(rank, 1, err.Error()))
			awaitReader()
			launcher.Abort(1)
		}
		launcher.Close()
		return nil, err
	}
	return c, nil
}

func openPMI() (*pmi.Client, error) {
	if pmiTaken.Swap(true) {
		return nil, errJoined
	}
	fd, err := strconv.Atoi(os.Getenv(pmi.EnvFile))
	if err == nil {
		_, err = unix.Getsockname(fd)
	}
	if err != nil {
		return nil, fmt.Errorf("%s=%s is not the launcher's socket: %w; a wrapper must leave it open, and a child process needs %s=1 to run alone",
			pmi.EnvFile, os.Getenv(pmi.EnvFile), err, EnvSize)
	}
	syscall.CloseOnExec(fd)
	_ = syscall.SetNonblock(fd, true) // cannot fail on an open socket
	return pmi.NewClient(os.NewFile(uintptr(fd), pmi.EnvFile)), nil
}

var errJoined = errors.New("this rank has already joined its job, and a rank joins once; call Init once and share its Comm")

// findCoordinator gives self the job's key, and returns its stream to the coordinator.
func (c *coordinated) findCoordinator(ctx context.Context, self *Self) (conn *control.Conn, err error) {
	var contact []byte
	if self.Rank == 0 {
		sockets, addresses, err := listenAnywhere(*self, launcherSaysOneHost(self.Size))
		if err != nil {
			return nil, fmt.Errorf("rank 0 cannot listen for the others: %w", err)
		}
		secret := rand.Text()
		self.Key, contact = KeyFromSecret(secret), []byte(secret+" "+strings.Join(addresses, " "))
		c.coordinator, conn = openCoordinator(*self, sockets)
	}
	if contact, err = c.broadcastContact(ctx, self.Rank, contact); err != nil {
		if conn != nil {
			conn.Close()
			c.closeCoordinator()
		}
		return nil, err
	}
	if self.Rank == 0 {
		return conn, nil
	}
	words := strings.Fields(string(contact))
	if len(words) < 2 {
		return nil, errors.New("rank 0's invitation is malformed; build every rank from the same release")
	}
	self.Key = KeyFromSecret(words[0])
	addresses := words[1:]
	defer warnWhileWaiting(self.Rank, func() string { return "rank 0 to answer at " + strings.Join(addresses, " or ") })()
	if conn, err = dialAny(ctx, addresses, self.Key, self.Rank); err != nil {
		return nil, fmt.Errorf("cannot reach rank 0; choose a network with %s, or open ports and name them in %s. Tried:\n%w", EnvIface, EnvPorts, err)
	}
	return conn, nil
}

// broadcastContact returns rank 0's value on every rank.
func (c *coordinated) broadcastContact(ctx context.Context, rank int, value []byte) (_ []byte, err error) {
	defer warnWhileWaiting(rank, func() string { return "the other ranks to call it" })()
	stop := context.AfterFunc(ctx, c.launcher.Close)
	if err = c.launcher.Init(); err == nil && rank == 0 {
		err = c.launcher.Put(pmi.ContactKey, value)
	}
	if err == nil {
		err = c.launcher.Barrier()
	}
	if err == nil && rank != 0 {
		value, err = c.launcher.Get(pmi.ContactKey)
	}
	if !stop() {
		err = fmt.Errorf("waiting for the other ranks to join: %w", ctx.Err())
	}
	return value, err
}

func launcherSaysOneHost(size int) bool {
	if local := os.Getenv(pmi.EnvLocalRanks); local != "" {
		return local == strconv.Itoa(size)
	}
	return slurm.StepTasks() == size && os.Getenv("SLURM_STEP_NUM_NODES") == "1"
}

// dialAny tries every address at once, and keeps the first that proves the key. Its error has a line for each.
func dialAny(ctx context.Context, addresses []string, key []byte, rank int) (kept *control.Conn, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conns, failures := make(chan *control.Conn), make([]error, len(addresses))
	for i, address := range addresses {
		go func() {
			conn, err := control.DialTLS(ctx, address, connectTime, key, rank)
			failures[i] = fmt.Errorf("  %s: %w", address, err)
			conns <- conn
		}()
	}
	for range addresses {
		if conn := <-conns; conn != nil && kept != nil {
			conn.Close()
		} else if conn != nil {
			kept = conn
			cancel()
		}
	}
	if kept == nil {
		return nil, errors.Join(failures...)
	}
	return kept, nil
}

// awaitReader gives a launcher a moment to pass on what is in the pipes, which
// it drops when it kills the job.
func awaitReader() { time.Sleep(100 * time.Millisecond) }
