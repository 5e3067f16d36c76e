// Package testsize keeps `make test` quick. The race detector slows a test severalfold, so under it a long repetition
// takes a short form. Every other build runs the full form, and so does the detector with the build tag heavy.
package testsize

// Pick returns a count, or a list of cases, for this build.
func Pick[T any](short, full T) T {
	if Full {
		return full
	}
	return short
}
