//go:build !portable

package cpu

// hasRDTSCP is false only under hypervisors that hide the instruction.
var hasRDTSCP = extendedFeatures()&(1<<27) != 0

// Core returns the number of the core that the caller was on a moment ago.
func Core() int {
	if !hasRDTSCP {
		return UnknownCore
	}
	// Linux keeps the number in the low 12 bits, for the getcpu of its vDSO.
	return int(timeStampAux() & 0xfff)
}

func extendedFeatures() uint32
func timeStampAux() uint32
