// Package onesided is the C library's front for windows: their making, the accesses, and the calls that synchronize.
package onesided
