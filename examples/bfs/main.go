// Bfs searches a graph breadth first, with no barrier between levels. Each vertex belongs to one rank. A rank that
// hears of a shorter path to a vertex posts the news to the owners of its neighbours, and the mailbox finds the end.
//
//	go build ./examples/bfs && gorun -np 4 ./bfs
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gorun-mpi/gorun/mpi"
)

func main() {
	vertices := flag.Int("n", 1_000_000, "vertices in the graph")
	degree := flag.Int("degree", 8, "edges that leave each vertex")
	flag.Parse()

	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		if *vertices < 1 || *vertices > math.MaxInt32 || *degree < 0 {
			return fmt.Errorf("want 1 to %d vertices, and a degree of 0 or more", math.MaxInt32)
		}
		distances, err := search(ctx, world, randomGraph(*vertices, *degree, world.Rank(), world.Size()), 0)
		if err != nil {
			return err
		}

		distances = slices.DeleteFunc(distances, func(d int32) bool { return d == unreached })
		reached, depth := []int{len(distances)}, []int32{slices.Max(append(distances, 0))}
		if err := mpi.Allreduce(ctx, world, reached, reached, mpi.Sum); err != nil {
			return err
		}
		if err := mpi.Allreduce(ctx, world, depth, depth, mpi.Max); err != nil {
			return err
		}
		if world.Rank() == 0 {
			fmt.Printf("%d of %d vertices lie within %d edges of vertex 0\n", reached[0], *vertices, depth[0])
		}
		return nil
	})
}

// randomGraph returns the neighbours of one rank's vertices. Vertex v is number v/ranks of rank v%ranks.
func randomGraph(vertices, degree, rank, ranks int) (neighbours [][]int32) {
	for v := rank; v < vertices; v += ranks {
		rng, ends := rand.New(rand.NewPCG(1, uint64(v))), make([]int32, degree)
		for i := range ends {
			ends[i] = rng.Int32N(int32(vertices))
		}
		neighbours = append(neighbours, ends)
	}
	return neighbours
}

const unreached = math.MaxInt32

// A visit says that some path leads to a vertex in so many edges.
type visit struct{ vertex, distance int32 }

// search returns how far each of this rank's vertices is from the root.
func search(ctx context.Context, world *mpi.Comm, neighbours [][]int32, root int32) ([]int32, error) {
	ranks := int32(world.Size())
	// The handler takes one batch at a time, and nothing else uses these before Free returns, so they need no lock.
	distances := slices.Repeat([]int32{unreached}, len(neighbours))
	var failure error

	visits, err := mpi.NewMailbox(ctx, world, func(visits *mpi.Mailbox[visit], _ int, batch []visit) {
		for _, v := range batch {
			// A longer path may have come first. Its visits are then put right by those of this one.
			if own := v.vertex / ranks; v.distance < distances[own] {
				distances[own] = v.distance
				for _, next := range neighbours[own] {
					if err := visits.Post(ctx, visit{next, v.distance + 1}, int(next%ranks)); err != nil {
						failure = err
						return
					}
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	if world.Rank() == 0 {
		err = visits.Post(ctx, visit{root, 0}, int(root%ranks))
	}
	// Free begins with a Quiesce. If that fails, the handler may still be running.
	if err := errors.Join(err, visits.Free(ctx)); err != nil {
		return nil, err
	}
	return distances, failure
}
