package tree

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// leastCrossings tries every host for every node. It returns, by host, the cost of having n's value there.
func leastCrossings(m *planner, hosts int, n *node) []int {
	costs := make([]int, hosts)
	for host := range costs {
		if costs[host] = math.MaxInt32; n.low == nil && host == m.hostOf(n.first) {
			costs[host] = 0
		}
	}
	if n.low != nil {
		low, high := leastCrossings(m, hosts, n.low), leastCrossings(m, hosts, n.high)
		for host := range costs {
			costs[host] = low[host] + high[host]
		}
	}
	bySending := slices.Min(costs) + 1
	for host := range costs {
		costs[host] = min(costs[host], bySending)
	}
	return costs
}

func TestRoutesCrossTheNetworkAsFewTimesAsTheTreeAllows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		hostOf, hosts := make([]int, 1+random.IntN(20)), 1+random.IntN(5)
		for rank := range hostOf {
			hostOf[rank] = random.IntN(hosts)
		}
		if random.IntN(2) == 0 {
			slices.Sort(hostOf)
		}
		root, crossings, unreceived := random.IntN(len(hostOf)+1)-1, 0, 0
		m := &planner{Reduction: Over(len(hostOf)), hostOf: func(rank int) int { return hostOf[rank] }}
		for rank := range hostOf {
			r := m.Route(rank, root, m.hostOf, func(host int) int { return slices.Index(hostOf, host) })
			if unreceived -= len(r.Sources); r.Target != None && rank != r.Top {
				unreceived++
			}
			if r.Target != None && hostOf[r.Target] != hostOf[rank] {
				crossings++
			}
		}
		costs := leastCrossings(m, hosts, m.subtreeOver(0, m.Leaves))
		least := slices.Min(costs)
		if root != None {
			least = costs[m.hostOf(root)]
		}
		require.Equal(t, least, crossings, "hosts %v, root %d", hostOf, root)
		require.Zero(t, unreceived)
	}
}
