// Package integration tests the collectives in whole jobs, through package mpi.
package integration

import (
	"testing"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }
