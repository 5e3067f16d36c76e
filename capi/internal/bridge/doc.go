// Package bridge is the one way from C into Go, and back. It imports nothing, so that no change elsewhere has its C compiled again.
package bridge
