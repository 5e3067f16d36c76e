package agent

import (
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

// inBatchJob returns an agent whose witness has had SIGTERM but is yet to be heard, and gorun's end of its link.
func inBatchJob(t *testing.T) (*agent, *control.Conn) {
	ours, theirs := net.Pipe()
	witnessed := make(chan syscall.Signal, 1)
	witnessed <- syscall.SIGTERM
	a := &agent{link: control.NewConn(ours), tasks: make(chan func(), 64), plan: Plan{Batch: &Batch{}}, batch: batch{witnessed: witnessed}}
	t.Cleanup(func() { _, _ = ours.Close(), theirs.Close() })
	return a, control.NewConn(theirs)
}

func TestNewsOfAFailureWaitsForTheWitnessOnlyIfItWouldEndTheJob(t *testing.T) {
	for name, c := range map[string]struct {
		status             syscall.WaitStatus
		finalized, survive bool
		first              control.Kind
	}{
		"killed by the signal":   {status: syscall.WaitStatus(syscall.SIGTERM), first: control.Signal},
		"exit without Finalize":  {first: control.Signal},
		"exit after Finalize":    {finalized: true, first: control.Exited},
		"killed by another":      {status: syscall.WaitStatus(syscall.SIGKILL), first: control.Signaled},
		"failure under -survive": {status: 1 << 8, survive: true, first: control.Exited},
	} {
		a, gorun := inBatchJob(t)
		a.plan.Mode.Survive = c.survive
		a.ended(&rank{joined: true, finalized: c.finalized}, c.status)
		m, err := gorun.Receive()
		require.NoError(t, err, name)
		assert.Equal(t, c.first, m.Kind, name)
	}
}

func TestRanksGetAHeldInterruptBeforeTheyHearOfADeath(t *testing.T) {
	a, _ := inBatchJob(t)
	a.handleGorun(control.Message{Kind: control.Interrupt, Data: []byte("SIGTERM")})
	a.handleGorun(control.Message{Kind: control.Died})
	for len(a.deaths) == 0 {
		(<-a.tasks)()
	}
	assert.Empty(t, a.batch.held)
}
