package bootstrap

import (
	"fmt"
	"strings"
)

// maxReason is the most of an abort's reason that reaches the user.
const maxReason = 1 << 20

// DescribeAbort words a call of [Job.Abort] for the user.
func DescribeAbort(rank, status int, reason string) string {
	if reason == "" {
		return fmt.Sprintf("rank %d aborted with status %d", rank, status)
	}
	return fmt.Sprintf("rank %d failed: %s", rank, strings.TrimRight(reason, "\n"))
}

// ExitStatus fits the status of an abort into the byte that a process can exit
// with. It wraps as exit(3) does, except that a failure never becomes 0.
func ExitStatus(status int) int {
	if status != 0 && byte(status) == 0 {
		return 1
	}
	return int(byte(status))
}
