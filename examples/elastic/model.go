package main

import (
	"math"
	"math/rand/v2"
)

const (
	features = 4
	batch    = 256
	rate     = 0.05
	// unit is the gradient's resolution. Whole numbers add up alike however they are dealt out, which floats do not.
	// So the result has the same bits on any number of ranks.
	unit = 1.0 / (1 << 40)
)

// truth is what the weights should come to.
var truth = [features]float64{1, -2, 3, 0.5}

// A model is a linear regression, and all of the program's state.
type model struct {
	Step    int
	Weights [features]float64
}

// gradient sums over this rank's share of the step's batch.
func (m *model) gradient(rank, ranks int) []int64 {
	sum := make([]int64, features)
	for sample := rank; sample < batch; sample += ranks {
		random := rand.New(rand.NewPCG(uint64(m.Step), uint64(sample)))
		var x [features]float64
		miss := random.NormFloat64() / 10
		for i := range x {
			x[i] = random.NormFloat64()
			miss += (m.Weights[i] - truth[i]) * x[i]
		}
		for i := range x {
			sum[i] += int64(math.Round(miss * x[i] / unit))
		}
	}
	return sum
}

func (m *model) descend(gradient []int64) {
	for i, sum := range gradient {
		m.Weights[i] -= rate * float64(sum) * unit / batch
	}
	m.Step++
}
