package coll

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// leastCrossings tries every host for every node. It returns, by host, the cost of having n's value there.
func leastCrossings(m *Members, n *node) []int {
	costs := make([]int, len(m.hosts))
	for host := range costs {
		if costs[host] = math.MaxInt32; n.low == nil && host == m.hostOf(n.first) {
			costs[host] = 0
		}
	}
	if n.low != nil {
		low, high := leastCrossings(m, n.low), leastCrossings(m, n.high)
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
		var m *Members
		for rank := range hostOf {
			m = NewMembers(rank, len(hostOf), func(r int) int { return hostOf[r] }, nil)
			r := m.planRoute(root)
			if unreceived -= len(r.sources); r.target != None && rank != r.top {
				unreceived++
			}
			if r.target != None && hostOf[r.target] != hostOf[rank] {
				crossings++
			}
		}
		costs := leastCrossings(m, m.subtreeOver(0, m.tree.leaves))
		least := slices.Min(costs)
		if root != None {
			least = costs[m.hostOf(root)]
		}
		require.Equal(t, least, crossings, "hosts %v, root %d", hostOf, root)
		require.Zero(t, unreceived)
	}
}
