package tcp

import (
	"testing"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/internal/uctmock"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/ucttest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestContract(t *testing.T) { ucttest.Run(t, Transport{}) }

func TestContractWithPairsOnly(t *testing.T) {
	ucttest.Run(t, uctmock.PairsOnly{Transport: Transport{}})
}

// A resumable transport is that of a job's ranks.
type resumable struct{ Transport }

func (r resumable) Open(config uct.Config) (uct.Interface, error) {
	config.Patient, config.Resume = true, true
	return r.Transport.Open(config)
}

func TestContractWithResume(t *testing.T) {
	if race.Enabled {
		t.Skip("what is kept for resending comes from a pool, and under the race detector pools drop items at random")
	}
	ucttest.Run(t, resumable{})
}

func TestContractWithEncryption(t *testing.T) { ucttest.RunEncrypted(t, Transport{}) }
