package cores

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// recorded reads a file of testdata, whose README gives the form.
func recorded(t *testing.T, path string) (system fstest.MapFS, facts map[string][]string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	system, facts = fstest.MapFS{}, map[string][]string{}
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		facts[words[0]] = words[1:]
		for _, word := range words[1:] {
			if number, content, isFile := strings.Cut(word, "="); isFile {
				system[strings.Replace(words[0], "*", number, 1)] = &fstest.MapFile{Data: []byte(content + "\n")}
			}
		}
	}
	return system, facts
}

func list(t *testing.T, text string) []int {
	numbers, err := ParseList(text)
	require.NoError(t, err)
	slices.Sort(numbers)
	return numbers
}

func listsOf(parts []Topology) string {
	var lists []string
	for _, part := range parts {
		lists = append(lists, FormatList(part.Numbers()))
	}
	return strings.Join(lists, " ")
}

func TestRecordedMachinesHaveThePartsThatHwlocFindsInItsOrder(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		system, hwloc := recorded(t, path)
		topology := readTopology(system, list(t, hwloc["allowed"][0]))
		for name, level := range map[string]Level{"package": Socket, "numa": NUMA, "core": Core} {
			var want []string
			for _, part := range hwloc[name] {
				want = append(want, FormatList(list(t, part)))
			}
			parts := topology.Split(level)
			assert.Equal(t, strings.Join(want, " "), listsOf(parts), "%s of %s", name, path)
			for i, part := range parts {
				assert.Equal(t, i, part[0][level], "%s of %s", name, path)
			}
		}
	}
}

func TestMachineThatSaysNothingHasACoreForEachProcessor(t *testing.T) {
	topology := readTopology(fstest.MapFS{}, []int{1, 2, 5})
	assert.Equal(t, "1 2 5", listsOf(topology.Split(Core)))
	assert.Equal(t, "1-2,5", listsOf(topology.Split(NUMA)))
	assert.Equal(t, "CPUs 1-2,5 (socket 0, cores 0-2)", topology.String())
}

func TestRanksGetWholeCoresBeforeTheyShareAny(t *testing.T) {
	var topology Topology
	for cpu := range 5 {
		topology = append(topology, CPU{Core: cpu / 2, Thread: cpu})
	}
	assert.Equal(t, "0-1 2-3", listsOf(topology.Spread(2)))
	assert.Equal(t, "0 2 4 1 3 0 2", listsOf(topology.Spread(7)))
}

func FuzzListsReadBackAndLoseNoProcessor(f *testing.F) {
	for _, text := range []string{"0-2,8", "3,1", "1,1", "2-1", "", "0-4294967295", "-1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if numbers, err := ParseList(text); err == nil && len(numbers) < maxCPUs {
			again, err := ParseList(FormatList(numbers))
			require.NoError(t, err)
			assert.Equal(t, numbers, again)
		}
		file := &fstest.MapFile{Data: []byte(text)}
		system := fstest.MapFS{"node/node0/cpulist": file, "cpu/cpu1/" + siblingFiles[Core]: file}
		assert.Equal(t, firstCPUs(4), readTopology(system, firstCPUs(4)).Numbers())
	})
}
