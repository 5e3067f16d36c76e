package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// assertInputGoesToOneRank takes flags that place three ranks.
func assertInputGoesToOneRank(t *testing.T, flags, rank string) {
	j := shell(t, `$GORUN `+flags+` -l --stdin `+rank+` cat`)
	j.Stdin = strings.NewReader("typed\n")
	assert.Equal(t, "["+rank+"] typed\n", j.output(), flags)
}

func TestStdinGoesToTheChosenRankOrStaysUnread(t *testing.T) {
	t.Parallel()
	assertInputGoesToOneRank(t, "-np 3", "2")
	assert.Equal(t, "kept\n", shell(t, `echo kept | { $GORUN -np 1 -l --stdin none cat; cat; }`).output())
	assert.Equal(t, result{2, "", "gorun: -stdin 3: the ranks are 0 to 2\n"}, gorun(t, "-np", "3", "--stdin", "3", "cat").run())
}
