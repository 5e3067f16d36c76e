package wireup

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/transport/uct"
)

const (
	plain     = wire.ConnectsToInterface | wire.CarriesData
	pairsOnly = wire.PairsEndpoints | wire.CarriesData
)

func entry(name string, latency time.Duration, bandwidth float64) wire.Entry {
	return wire.Entry{Transport: name, Abilities: plain, Latency: latency, Bandwidth: bandwidth}
}

func addressOf(entries ...wire.Entry) wire.Address { return wire.Address{Entries: entries} }

// ranking returns the places in local of the transports that are fit, best first.
// ranking is nil if Best and Select disagree.
func ranking(local, remote wire.Address, r Role) (order []int) {
	fit, _ := Select(local, remote, r, func(Candidate) error { return nil })
	for _, c := range fit {
		order = append(order, c.Index)
	}
	if best, _ := Best(local, remote, r, func(Candidate) error { return nil }); best.Index != order[0] {
		return nil
	}
	return order
}

func TestMessagesGoByLatencyAndBulkByBandwidth(t *testing.T) {
	quick, wide := entry("quick", time.Microsecond, 1e8), entry("wide", 50*time.Microsecond, 1e10)
	local, remote := addressOf(wide, quick), addressOf(quick, wide)
	assert.Equal(t, []int{1, 0}, ranking(local, remote, Messages))
	assert.Equal(t, []int{1, 0}, ranking(local, remote, Auxiliary))
	assert.Equal(t, []int{0, 1}, ranking(local, remote, Bulk))
}

func TestSlowerSideDecidesAndATieKeepsTheOrder(t *testing.T) {
	first, second := entry("first", time.Microsecond, 1e9), entry("second", time.Microsecond, 1e9)
	both := addressOf(first, second)
	assert.Equal(t, []int{0, 1}, ranking(both, addressOf(second, first), Messages))
	for role, slower := range map[Role]wire.Entry{Messages: entry("first", time.Millisecond, 1e9), Bulk: entry("first", time.Microsecond, 0)} {
		assert.Equal(t, []int{1, 0}, ranking(both, addressOf(slower, second), role))
		assert.Equal(t, []int{1, 0}, ranking(addressOf(slower, second), both, role))
	}
}

func TestTransportIsFitOrExcludedForOneReason(t *testing.T) {
	errFar := errors.New("too far")
	for name, c := range map[string]struct {
		mine, theirs    wire.Abilities
		reach           error
		data, auxiliary error
	}{
		"plain":            {plain, plain, nil, nil, nil},
		"paired":           {pairsOnly, plain | pairsOnly, nil, nil, errNeedsWireUp},
		"not allowed here": {wire.ConnectsToInterface, plain, nil, ErrNotAllowed, nil},
		"nor there":        {plain, wire.ConnectsToInterface, nil, errPeerForbidsIt, nil},
		"no common manner": {plain, pairsOnly, errFar, errNoCommonManner, errNeedsWireUp},
		"out of reach":     {plain, plain, errFar, errFar, errFar},
	} {
		for role, reason := range map[Role]error{Messages: c.data, Bulk: c.data, Auxiliary: c.auxiliary} {
			local := addressOf(entry("lone", 0, 1), wire.Entry{Transport: "t", Abilities: c.mine})
			remote := addressOf(wire.Entry{Transport: "t", Abilities: c.theirs})
			fit, excluded := Select(local, remote, role, func(Candidate) error { return c.reach })
			wantFit, wantExcluded := []Candidate{{1, local.Entries[1], remote.Entries[0]}}, Exclusions{{"lone", errPeerLacksIt}}
			if reason != nil {
				wantFit, wantExcluded = nil, append(wantExcluded, Exclusion{"t", reason})
			}
			assert.Equal(t, wantFit, fit, "%s, %v", name, role)
			_, found := Best(local, remote, role, func(Candidate) error { return c.reach })
			assert.Equal(t, reason == nil, found, "%s, %v", name, role)
			assert.Equal(t, wantExcluded, excluded, "%s, %v", name, role)
		}
	}
}

func TestUnreachableNamesEachTransportOnce(t *testing.T) {
	err := Exclusions{{"shm", errors.New("another host")}, {"tcp", errors.New("tcp: refused")}}.Unreachable()
	require.ErrorIs(t, err, uct.ErrUnreachable)
	require.ErrorContains(t, err, "(shm: another host; tcp: refused)")
}
