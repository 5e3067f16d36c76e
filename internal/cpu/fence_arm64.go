//go:build !portable

package cpu

// AcquireFence keeps later loads and stores behind earlier plain loads. An atomic load
// does not: it holds back what follows it, but what precedes it may still come late.
func AcquireFence()

// FullFence keeps later loads and stores behind all earlier ones.
func FullFence()
