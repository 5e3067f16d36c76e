package bootstrap

import (
	"crypto/sha256"
	"fmt"
	"math/big"
	"math/bits"
	"os"

	"github.com/gorun-mpi/gorun/internal/cores"
)

// A locality says where a rank runs, when no agent is there to tell it.
//
//	0        8      16
//	┌────────┬──────┬───────────────────────────────────
//	│ kernel │ host │ bit mask of the allowed processors…
//	└────────┴──────┴───────────────────────────────────
type locality struct {
	kernel [8]byte // ranks with the same compete for processors
	host   [8]byte // ranks with the same also share a name and a loopback device
	cpus   *big.Int
}

const maxMask = 8 << 10

func findLocality(budget cores.Budget) locality {
	name, _ := os.Hostname()
	kernel, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if len(kernel) == 0 {
		kernel = []byte(name)
	}
	network, _ := os.Readlink("/proc/self/ns/net")
	kernelSum, hostSum := sha256.Sum256(kernel), sha256.Sum256(fmt.Appendln(kernel, name, network))
	w := locality{[8]byte(kernelSum[:]), [8]byte(hostSum[:]), new(big.Int)}
	for _, cpu := range budget.CPUs {
		w.cpus.SetBit(w.cpus, cpu, 1)
	}
	return w
}

// Machine returns a name that is the same for all processes that share a kernel, a host name and a loopback device.
func Machine() string {
	host := findLocality(cores.Budget{}).host
	return string(host[:])
}

func (w locality) encode() []byte {
	return append(append(w.kernel[:], w.host[:]...), w.cpus.Bytes()...)
}

func decodeLocality(b []byte) (locality, bool) {
	if len(b) < 16 || len(b) > 16+maxMask {
		return locality{}, false
	}
	return locality{[8]byte(b), [8]byte(b[8:]), new(big.Int).SetBytes(b[16:])}, true
}

// mapRanks numbers the hosts, and the ranks on each. A launcher may have bound each
// rank to a core of its own, so a machine is oversubscribed only if its ranks
// outnumber the processors that any of them may use.
func mapRanks(ranks []locality) (hostOf []int, welcomes []Welcome) {
	type machine struct {
		ranks int
		cpus  big.Int
	}
	machines, numbers := map[[8]byte]*machine{}, map[[8]byte]int{}
	var localRanks []uint32 // by host
	hostOf, welcomes = make([]int, len(ranks)), make([]Welcome, len(ranks))
	for rank, w := range ranks {
		if _, known := numbers[w.host]; !known {
			numbers[w.host], localRanks = len(localRanks), append(localRanks, 0)
		}
		hostOf[rank] = numbers[w.host]
		welcomes[rank].Host, welcomes[rank].LocalRank = uint32(hostOf[rank]), localRanks[hostOf[rank]]
		localRanks[hostOf[rank]]++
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
		welcomes[rank].LocalRanks, welcomes[rank].Timeout = localRanks[hostOf[rank]], defaultTimeout
		welcomes[rank].OneHost = len(numbers) == 1
		if m.ranks > cpus {
			welcomes[rank].Cores = Oversubscribed
		}
	}
	return hostOf, welcomes
}
