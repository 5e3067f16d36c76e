package main

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestEveryLoadGivesTwoCostsAndTheirRatio(t *testing.T) {
	small := append(slices.Clone(loads), load{item: "rank", prepare: allreduces})
	for i := range small {
		small[i].usual = 2
	}
	var table bytes.Buffer
	mpitest.Run(t, 3, func(ctx context.Context, world *mpi.Comm) error {
		if world.Rank() != 0 {
			return reportCosts(ctx, world, small, io.Discard)
		}
		return reportCosts(ctx, world, small, &table)
	})
	for _, l := range small {
		assert.Regexp(t, l.item+` +2( +\d+\.\d+){3}\n`, table.String())
	}
	assert.Contains(t, table.String(), "needs 20 ranks")
}
