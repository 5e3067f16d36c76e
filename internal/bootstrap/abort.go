package bootstrap

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxReason is the most of an abort's reason that reaches the user.
const maxReason = 1 << 20

// DescribeAbort words a call of [Job.Abort] for the user.
func DescribeAbort(rank, status int, reason string) string {
	if reason == "" {
		return fmt.Sprintf("rank %d aborted with status %d", rank, status)
	}
	return fmt.Sprintf("rank %d failed: %s", rank, WithoutRank(rank, strings.TrimRight(reason, "\n")))
}

var rankPrefix = regexp.MustCompile(`(?m)^mpi: rank (\d+)(?: \(world rank (\d+)\))?: `)

// WithoutRank is for an error's text that follows the name of its world rank. It drops
// that name from the start of each line, where package mpi puts it.
func WithoutRank(rank int, text string) string {
	world := strconv.Itoa(rank)
	return rankPrefix.ReplaceAllStringFunc(text, func(prefix string) string {
		switch ranks := rankPrefix.FindStringSubmatch(prefix); {
		case ranks[2] == world:
			return "as rank " + ranks[1] + " of a communicator: "
		case ranks[2] == "" && ranks[1] == world:
			return ""
		default:
			return prefix
		}
	})
}

// ExitStatus fits the status of an abort into the byte that a process can exit
// with. It wraps as exit(3) does, except that a failure never becomes 0.
func ExitStatus(status int) int {
	if status != 0 && byte(status) == 0 {
		return 1
	}
	return int(byte(status))
}
