// Package halo plans the exchange that fills the ghost cells of an array from all neighbours on a grid.
//
// A rank has up to 3^d-1 neighbours, of which several may be one rank, or itself. It sends each other rank a single
// message, which holds all the faces, edges and corners that are due to it, and copies those that are due to itself.
package halo

import (
	"context"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// A Grid places a communicator's ranks in row-major order.
type Grid struct {
	Dims     []int
	Periodic []bool
}

// An Array is one rank's cells, in row-major order, with Width ghost cells at each end of each dimension.
// It has the grid's dimensions, and at least Width cells between its ghosts.
type Array struct {
	Shape []int
	Width int
	Type  elem.Type
	Unit  int
}

// Open is collective. Ranks whose arrays do not fit together all get an error of class Mismatch, which revokes c.
func Open(ctx context.Context, c *core.Comm, grid Grid, array Array) (*core.Plan, error) {
	mine := append(slices.Clone(array.Shape), array.Width)
	all := make([]int, c.Size()*len(mine))
	signature := coll.Signature{Kind: coll.NewHalo, Root: coll.None, Count: coll.None, Type: array.Type}
	plan, err := c.NewPlan(ctx, &coll.Call{Signature: signature, Send: elem.Bytes(mine), Recv: elem.Bytes(all)})
	if err != nil {
		return nil, err
	}
	if misfit := grid.findMisfit(all); misfit != "" {
		plan.Close()
		c.RevokeBecause("in NewHalo, " + misfit)
		return nil, c.Fail(core.Mismatch, "NewHalo", "ranks disagree: "+misfit)
	}
	var partners []core.Partner
	from, to := new(datatype.Sequence), new(datatype.Sequence)
	for _, m := range messagesOf(c.Rank(), grid, array) {
		send, recv := datatype.NewSequence(array.Unit, m.send), datatype.NewSequence(array.Unit, m.recv)
		if m.rank == c.Rank() {
			from, to = send, recv
		} else {
			partners = append(partners, core.Partner{Rank: m.rank, Count: cellsIn(m.send), Send: send, Recv: recv})
		}
	}
	if err := plan.Set("Halo.Start", array.Type, partners, from, to); err != nil {
		plan.Close()
		return nil, err
	}
	return plan, nil
}

// findMisfit takes each rank's shape and then its width. It describes two neighbours whose faces differ, or returns "".
func (g Grid) findMisfit(all []int) string {
	dims := len(g.Dims)
	of := func(rank int) (shape []int, width int) { return all[rank*(dims+1):][:dims], all[rank*(dims+1)+dims] }
	for rank := range len(all) / (dims + 1) {
		stride := 1
		for dim, size := range slices.Backward(g.Dims) {
			// Faces that fit between each rank and the next also fit across a wrap, and at edges and corners.
			if next := rank + stride; rank/stride%size < size-1 {
				a, aWidth := of(rank)
				b, bWidth := of(next)
				if aWidth != bWidth {
					return fmt.Sprintf("rank %d has the width %d, but rank %d has %d", rank, aWidth, next, bWidth)
				}
				if !slices.Equal(a[:dim], b[:dim]) || !slices.Equal(a[dim+1:], b[dim+1:]) {
					return fmt.Sprintf("rank %d has the shape %v and rank %d has %v, but as neighbours in dimension %d they may differ only in that",
						rank, a, next, b, dim)
				}
			}
			stride *= size
		}
	}
	return ""
}
