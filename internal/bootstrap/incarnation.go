package bootstrap

import (
	"strconv"
	"strings"
)

// An Incarnation counts the processes that had a world rank on this host before. It travels in [EnvControl] and then in
// the number that Init dials with, so that a program which a dead wrapper left behind cannot take the replacement's place.
type Incarnation uint16

// Control returns the value of [EnvControl] for an agent's address.
func (i Incarnation) Control(address string) string {
	if i == 0 {
		return address
	}
	return address + "#" + strconv.Itoa(int(i))
}

// splitControl undoes Control, and returns the number that a rank dials with.
func splitControl(value string, rank int) (address string, number int) {
	address, suffix, _ := strings.Cut(value, "#")
	incarnation, _ := strconv.ParseUint(suffix, 10, 16) // the agent refuses a wrong one
	return address, int(incarnation)*MaxSize + rank
}

// Caller returns who has dialled with a number.
func Caller(number int) (rank int, i Incarnation) {
	return number % MaxSize, Incarnation(number / MaxSize)
}
