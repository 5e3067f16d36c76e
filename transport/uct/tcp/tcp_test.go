package tcp

import (
	"testing"

	"github.com/gorun-mpi/gorun/internal/backstage"
	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/transport/uct/ucttest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestContract(t *testing.T) { ucttest.Run(t, Transport{}) }

func TestContractWithPairsOnly(t *testing.T) { ucttest.Run(t, backstage.PairsOnly[Transport]()) }

func TestContractWithEncryption(t *testing.T) { ucttest.RunEncrypted(t, Transport{}) }
