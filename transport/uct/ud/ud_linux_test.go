//go:build !portable

package ud

import (
	"testing"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/transport/uct/ucttest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestContract(t *testing.T) { ucttest.Run(t, Transport{}) }
