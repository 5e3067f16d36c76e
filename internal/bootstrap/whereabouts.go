package bootstrap

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/big"
	"math/bits"
	"os"

	"github.com/gorun-mpi/gorun/internal/cores"
)

// whereabouts say where a rank runs, when no agent is there to tell it.
//
//	0        8      16
//	┌────────┬──────┬───────────────────────────────────
//	│ kernel │ host │ bit mask of the allowed processors…
//	└────────┴──────┴───────────────────────────────────
type whereabouts struct {
	kernel [8]byte // ranks with the same compete for processors
	host   [8]byte // ranks with the same also share a name and a loopback device
	cpus   *big.Int
}

const maxMask = 8 << 10

func findWhereabouts(budget cores.Budget) whereabouts {
	name, _ := os.Hostname()
	kernel, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if len(kernel) == 0 {
		kernel = []byte(name)
	}
	network, _ := os.Readlink("/proc/self/ns/net")
	kernelSum, hostSum := sha256.Sum256(kernel), sha256.Sum256(fmt.Appendln(kernel, name, network))
	w := whereabouts{[8]byte(kernelSum[:]), [8]byte(hostSum[:]), new(big.Int)}
	for _, cpu := range budget.CPUs {
		w.cpus.SetBit(w.cpus, cpu, 1)
	}
	return w
}

func (w whereabouts) encode() []byte {
	return append(append(w.kernel[:], w.host[:]...), w.cpus.Bytes()...)
}

func decodeWhereabouts(b []byte) (whereabouts, bool) {
	if len(b) < 16 || len(b) > 16+maxMask {
		return whereabouts{}, false
	}
	return whereabouts{[8]byte(b), [8]byte(b[8:]), new(big.Int).SetBytes(b[16:])}, true
}

// A seat is a rank's place among its neighbours. Rank 0 sends it as the data
// of a welcome. Numbers are little-endian.
//
//	0            4             8         9
//	┌────────────┬─────────────┬─────────┐
//	│ local rank │ local ranks │ crowded │
//	└────────────┴─────────────┴─────────┘
type seat struct {
	localRank, localRanks int
	crowded               bool
}

func (s seat) encode() []byte {
	b := binary.LittleEndian.AppendUint32(nil, uint32(s.localRank))
	b = binary.LittleEndian.AppendUint32(b, uint32(s.localRanks))
	if s.crowded {
		return append(b, 1)
	}
	return append(b, 0)
}

func decodeSeat(b []byte) (seat, bool) {
	if len(b) != 9 || b[8] > 1 {
		return seat{}, false
	}
	s := seat{int(binary.LittleEndian.Uint32(b)), int(binary.LittleEndian.Uint32(b[4:])), b[8] == 1}
	return s, s.localRank < s.localRanks
}

// arrange numbers the hosts and seats the ranks. A launcher may have bound each
// rank to a core of its own, so ranks are crowded only if they outnumber the
// processors that any of them may use.
func arrange(ranks []whereabouts) (hostOf []int, seats []seat) {
	type machine struct {
		ranks int
		cpus  big.Int
	}
	machines, numbers := map[[8]byte]*machine{}, map[[8]byte]int{}
	var residents []int // by host
	hostOf, seats = make([]int, len(ranks)), make([]seat, len(ranks))
	for rank, w := range ranks {
		if _, known := numbers[w.host]; !known {
			numbers[w.host], residents = len(residents), append(residents, 0)
		}
		hostOf[rank] = numbers[w.host]
		seats[rank].localRank = residents[hostOf[rank]]
		residents[hostOf[rank]]++
		if machines[w.kernel] == nil {
			machines[w.kernel] = new(machine)
		}
		m := machines[w.kernel]
		m.ranks++
		m.cpus.Or(&m.cpus, w.cpus)
	}
	for rank, w := range ranks {
		m, cpus := machines[w.kernel], 0
		for _, word := range m.cpus.Bits() {
			cpus += bits.OnesCount(uint(word))
		}
		seats[rank].localRanks, seats[rank].crowded = residents[hostOf[rank]], m.ranks > cpus
	}
	return hostOf, seats
}
