//go:build rdma && linux

package rdma

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
)

// explain adds the remedy to an error that a limit caused. Queues count as locked memory too.
func explain(err error) error {
	var limit unix.Rlimit
	if (errors.Is(err, syscall.ENOMEM) || errors.Is(err, syscall.EPERM)) &&
		unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) == nil && limit.Cur != unix.RLIM_INFINITY {
		return fmt.Errorf("rdma: %w: `ulimit -l` is %d KiB; set it to unlimited (%w)", uct.ErrLockedMemory, limit.Cur>>10, err)
	}
	return fmt.Errorf("rdma: %w", fdlimit.Explain(err))
}
