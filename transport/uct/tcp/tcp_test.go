package tcp

import (
	"testing"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/uctmock"
	"github.com/gorun-mpi/gorun/transport/uct/ucttest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestContract(t *testing.T) { ucttest.Run(t, Transport{}) }

func TestContractWithPairsOnly(t *testing.T) {
	ucttest.Run(t, uctmock.PairsOnly{Transport: Transport{}})
}

func TestContractWithEncryption(t *testing.T) { ucttest.RunEncrypted(t, Transport{}) }
