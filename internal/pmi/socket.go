package pmi

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/proc"
)

// The variables through which a launcher offers PMI. The last two are Hydra's own.
const (
	EnvFile       = "PMI_FD"
	EnvRank       = "PMI_RANK"
	EnvSize       = "PMI_SIZE"
	EnvLocalRank  = "MPI_LOCALRANKID"
	EnvLocalRanks = "MPI_LOCALNRANKS"
)

// envGorun says that gorun has set those. Its name lets it stay when the GORUN_ variables are unset.
const envGorun = "PMI_GORUN"

// Open MPI cannot use PMI, and so runs each process alone. Version 5 says so when it sees PMI_FD. Version 4
// is silent, but quotes a value of this switch that it cannot read, and goes on with the default.
const (
	envOpenMPI    = "OMPI_MCA_ess_singleton_isolated"
	openMPIAdvice = "gorun runs each process of Open MPI as a world of one; use its mpirun, or unset " + envOpenMPI + " if you mean that"
)

const (
	// firstFile spares the descriptors that shell scripts use by number.
	firstFile = 10
	// mark lets a process with no environment tell gorun's socket from others. It is set as the
	// timeout for sending, which every system lets a process read back, and is too long to matter.
	mark = 1_234_567 // seconds
	// cmdAlone is gorun's own request, and has no reply.
	cmdAlone = "gorun_alone"
)

// NewSocket returns the server's end of a socket, which does not block, and the rank's.
// The next child inherits the second under the same number, so no other descriptor has to move.
func NewSocket() (server *os.File, rank int, err error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, 0, os.NewSyscallError("socketpair", err)
	}
	defer syscall.Close(pair[1])
	if rank, err = unix.FcntlInt(uintptr(pair[1]), unix.F_DUPFD, firstFile); err != nil {
		_ = syscall.Close(pair[0])
		return nil, 0, os.NewSyscallError("fcntl", err)
	}
	// None of these can fail on a new socket.
	_ = unix.SetsockoptTimeval(rank, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: mark})
	_ = syscall.SetNonblock(pair[0], true)
	syscall.CloseOnExec(pair[0])
	return os.NewFile(uintptr(pair[0]), "PMI"), rank, nil
}

// Environment returns the NAME=VALUE entries that offer a rank the socket fd. isSet tells what the user has set.
func Environment(fd, rank, size, localRank, localRanks int, isSet func(name string) bool) []string {
	entries := []string{
		envGorun + "=1",
		EnvFile + "=" + strconv.Itoa(fd),
		EnvRank + "=" + strconv.Itoa(rank),
		EnvSize + "=" + strconv.Itoa(size),
		EnvLocalRank + "=" + strconv.Itoa(localRank),
		EnvLocalRanks + "=" + strconv.Itoa(localRanks),
	}
	if size > 1 && !isSet(envOpenMPI) {
		entries = append(entries, envOpenMPI+"="+openMPIAdvice)
	}
	return entries
}

// IsOuterOffer reports whether an entry belongs to a PMIx launcher that has started gorun itself.
// MPICH refuses to choose between two offers.
func IsOuterOffer(entry string) bool {
	return strings.HasPrefix(entry, "PMIX_NAMESPACE=") || strings.HasPrefix(entry, "PMIX_RANK=")
}

// Decline withdraws gorun's offer of PMI from this process and its children, and reports whether
// there was one. It leaves that of a launcher which runs under gorun, and has put its own socket in place.
func Decline() bool {
	if os.Getenv(envGorun) == "" {
		return false
	}
	if fd, err := strconv.Atoi(os.Getenv(EnvFile)); err == nil && proc.IsInherited(fd) {
		marked, err := hasMark(fd)
		if marked {
			syscall.CloseOnExec(fd)
		} else if err == nil {
			return false
		}
	}
	for _, name := range []string{envGorun, EnvFile, EnvRank, EnvSize, EnvLocalRank, EnvLocalRanks} {
		_ = os.Unsetenv(name)
	}
	if os.Getenv(envOpenMPI) == openMPIAdvice {
		_ = os.Unsetenv(envOpenMPI)
	}
	return true
}

// SayAlone tells gorun, if this process descends from one of its ranks, that it runs as a world of one.
func SayAlone() {
	inherited, _ := proc.Inherited() // without the list, gorun is not told
	for _, fd := range inherited {
		if marked, _ := hasMark(fd); marked {
			_, _ = syscall.Write(fd, fmt.Appendf(nil, "cmd=%s pid=%d\n", cmdAlone, os.Getpid())) // gorun hangs up on a rank that has joined
		}
	}
}

// hasMark fails unless fd is a socket.
func hasMark(fd int) (bool, error) {
	timeout, err := unix.GetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO)
	return err == nil && timeout.Sec == mark, err
}
