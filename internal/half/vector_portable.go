//go:build (!amd64 && !arm64) || portable

package half

// These leave every element to the loops in Go.

func (Format) widenVectors([]float32, []uint16) int      { return 0 }
func (Format) narrowVectors([]uint16, []float32) int     { return 0 }
func (Format) addVectors(_ []float32, _, _ []uint16) int { return 0 }
