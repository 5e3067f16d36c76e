//go:build !amd64 || portable

package kernel

// vector leaves every element to the loops in Go.
func vector[T any](_ operation, _, _, _ []T, _ int) int { return 0 }
