package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRanksOutliveOneThatIsKilledWhileItCopiesInTheirMemory(t *testing.T) {
	for _, how := range []string{"messages", "collectives", "blocks"} {
		r := gorun(t, "-survive", "-np", "3", rankPath, "allocated", how).run()
		assert.Equal(t, result{0, twoOutlived("2"), "gorun: rank 2 was killed by signal 9 (SIGKILL)\n"}, r, how)
	}
}
