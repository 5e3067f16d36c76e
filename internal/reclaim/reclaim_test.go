package reclaim

import (
	"os"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(-1)
	leak.Main(m)
}

type owner struct{ memory []byte }

func retire(t *testing.T, size int) *owner {
	t.Helper()
	memory, err := Mmap(-1, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.NoError(t, err)
	o := &owner{memory}
	Retire(o, memory)
	return o
}

func waiting() int {
	count, _ := backlog()
	return count
}

func TestMemoryStaysMappedJustAsLongAsItsOwnerIsReachable(t *testing.T) {
	o := retire(t, minBytes)
	CollectIfDue()
	require.Equal(t, 1, waiting())
	o.memory[minBytes-1] = 1
	runtime.KeepAlive(o)
	CollectIfDue()
	assert.Zero(t, waiting())
}

func TestLittleMemoryWaitsForTheProgramsOwnCollection(t *testing.T) {
	retire(t, minBytes/2)
	CollectIfDue()
	require.Equal(t, 1, waiting())
	runtime.GC()
	assert.Eventually(t, func() bool { return waiting() == 0 }, 30*time.Second, time.Millisecond)
}

func TestManySmallMappingsAreWorthACollection(t *testing.T) {
	for range maxMappings {
		retire(t, 1)
	}
	CollectIfDue()
	assert.Zero(t, waiting())
}

func TestMappingThatIsRefusedFirstTakesBackRetiredMemory(t *testing.T) {
	retire(t, os.Getpagesize())
	_, err := Mmap(-1, 1<<62, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.ErrorIs(t, err, unix.ENOMEM)
	assert.Zero(t, waiting())
}
