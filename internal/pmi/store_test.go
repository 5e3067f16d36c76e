package pmi

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var blockPattern = regexp.MustCompile(`\(\d+,\d+,\d+\)`)

// expand reads a mapping as MPICH does.
func expand(t *testing.T, mapping string, size int) (hostOf []int) {
	for _, block := range blockPattern.FindAllString(mapping, -1) {
		var first, hosts, ranks int
		_, err := fmt.Sscanf(block, "(%d,%d,%d)", &first, &hosts, &ranks)
		require.NoError(t, err)
		for i := range hosts * ranks {
			hostOf = append(hostOf, first+i/ranks)
		}
	}
	return slices.Repeat(hostOf, size)[:size]
}

func TestMappingGivesEachRankItsHost(t *testing.T) {
	assert.Equal(t, "(vector,(0,1,2))", Mapping([]int{0, 0}))
	assert.Equal(t, "(vector,(0,2,2),(2,1,1))", Mapping([]int{0, 0, 1, 1, 2}))
	assert.Equal(t, "(vector,(0,2,1))", Mapping(slices.Repeat([]int{0, 1}, 16384)))
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		hostOf := []int{0}
		for range random.IntN(12) {
			hostOf = append(hostOf, random.IntN(min(3, slices.Max(hostOf)+2)))
		}
		require.Equal(t, hostOf, expand(t, Mapping(hostOf), len(hostOf)))
	}
}

func TestMappingThatWouldNotFitAReplyIsLeftOut(t *testing.T) {
	var hostOf []int
	for host := range 200 {
		hostOf = append(hostOf, slices.Repeat([]int{host}, 1+host%2)...)
	}
	reply, _ := ask(begun(NewStore("job", Mapping(hostOf))), "cmd=get key=PMI_process_mapping\n")
	assert.Contains(t, reply, "rc=1")
}
