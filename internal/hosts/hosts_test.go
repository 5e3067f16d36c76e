package hosts

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

// placed returns the host of each rank, or of each slot if ranks is 0.
func placed(t *testing.T, list []Entry, ranks int) string {
	if ranks == 0 {
		ranks = Slots(list)
	}
	used, hostOf, err := Place(list, ranks)
	require.NoError(t, err)
	var names []string
	for _, host := range hostOf {
		names = append(names, used[host].Name)
	}
	return strings.Join(names, " ")
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

// saved returns a text as various editors would save it.
func saved(text string) []string {
	dos := strings.ReplaceAll(text, "\n", "\r\n")
	return []string{
		text, dos, dos + "\x1a", "\ufeff" + dos, strings.ReplaceAll(text, "\n", "\r"), strings.ReplaceAll(text, " ", "\u00a0"),
		inUTF16("\ufeff"+dos, binary.LittleEndian), inUTF16("\ufeff"+text, binary.BigEndian),
		inUTF16(text, binary.LittleEndian), inUTF16(text, binary.BigEndian),
	}
}

func TestEveryLaunchersHostfileReadsHoweverItIsSaved(t *testing.T) {
	paths, err := filepath.Glob("testdata/ok-*")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, data := range saved(string(text)) {
			list, err := parseFile(path, []byte(data))
			require.NoError(t, err)
			assert.Equal(t, "host1 host1 host2 host2", placed(t, list, 0), "%q", data)
		}
	}
}

func TestBadHostfileNamesTheFileAndTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":            "f: it names no host",
		"a slots=0\nb:0\n":       "f:2: no host has a slot",
		"a\n\n-b\n":              `f:3: "-b" is not a host name: a name cannot start with a dash`,
		"/*\n*/ a\nb slots=few":  `f:3: slots is "few"`,
		"a slots=-1":             `f:1: slots is "-1"`,
		"a:2 slots=2":            "f:1: the slots are given twice",
		"a slot=2":               `f:1: unknown setting "slot"`,
		"a b":                    "f:1: \"b\" follows the host",
		"a,b":                    "f:1: \"a,b\" has a comma",
		"a;reboot":               "is not a host name",
		"-l@a":                   "is not a user name",
		"fe80::1%$(x)":           "is not a host name",
		"a slots=4 max_slots=2":  "less than",
		"a slots=99999999999999": "want a number",
	} {
		for _, data := range saved(text) {
			_, err := parseFile("f", []byte(data))
			require.ErrorContains(t, err, want, "%q", data)
		}
	}
	_, err := ReadFile("/dev/zero")
	assert.ErrorContains(t, err, "16 MiB at most")
}

func TestListKeepsUsersPortsAndAddresses(t *testing.T) {
	list, err := ParseList("me@corp@a:2, fd00::1,[fd00::2]:3,10.0.0.1 port=22,")
	require.NoError(t, err)
	assert.Equal(t, []Entry{
		{Host: Host{Name: "a", User: "me@corp"}, Slots: 2}, {Host: Host{Name: "fd00::1"}, Slots: 1, Bare: true},
		{Host: Host{Name: "fd00::2"}, Slots: 3}, {Host: Host{Name: "10.0.0.1", Port: 22}, Slots: 1, Bare: true},
	}, list)
}

func TestRanksFillTheSlotsInOrderAndThenWrap(t *testing.T) {
	for _, c := range []struct {
		list  string
		ranks int
		want  string
	}{
		{"a,b", 5, "a b a b a"},
		{"a:2,b:2", 3, "a a b"},
		{"a:2,b:2", 7, "a a b b a a b"},
		{"a,b,A,b", 0, "a b a b"},
		{"localhost,127.0.0.1", 0, "localhost localhost"},
		{"a slots=1 max_slots=2,b", 6, "a b a b b b"},
	} {
		list, err := ParseList(c.list)
		require.NoError(t, err)
		assert.Equal(t, c.want, placed(t, list, c.ranks), c.list)
	}
	_, _, err := Place([]Entry{{Host: Host{Name: "a"}, Slots: 1, Max: 2}}, 3)
	assert.ErrorContains(t, err, "max_slots add up to 2")
}

func TestEachBatchSystemGivesItsHosts(t *testing.T) {
	for _, env := range []map[string]string{
		{"SLURM_JOB_NODELIST": "host[1-2]", "SLURM_TASKS_PER_NODE": "2(x2)", "SLURM_JOB_CPUS_PER_NODE": "8(x2)"},
		{"PBS_NODEFILE": "testdata/ok-pbs"},
		{"PE_HOSTFILE": "testdata/ok-grid-engine"},
		{"LSB_MCPU_HOSTS": "host1 2 host2 2 "},
	} {
		t.Run("", func(t *testing.T) {
			for name, value := range env {
				t.Setenv(name, value)
			}
			list, err := Allocation()
			require.NoError(t, err)
			assert.Equal(t, "host1 host1 host2 host2", placed(t, list, 0))
		})
	}
}

func FuzzHostsNeverPassForOptionsOrShellCode(f *testing.F) {
	for _, text := range append(saved("me@a:2 # c\nn[1-2] slots = 3\n"), "[::1]:2,b", " : ", "\u2003") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		inFile, _ := parseFile("f", []byte(text))
		inList, _ := ParseList(text)
		for _, e := range append(inFile, inList...) {
			if login := e.Login(); login[0] == '-' || strings.ContainsAny(login, " \n\x00'\"`$;&|<>()*") || e.Slots < 0 {
				t.Fatalf("accepted %+v", e)
			}
		}
	})
}

func TestHostFlagChoosesAmongAFilesHosts(t *testing.T) {
	file, err := parseFile("f", []byte("a slots=2\nb slots=0\nme@c port=23\nme@c port=23\n"))
	require.NoError(t, err)
	filter := func(text string, ranks int) ([]Entry, error) {
		chosen, err := ParseList(text)
		require.NoError(t, err)
		return Filter(file, chosen, ranks)
	}
	for _, c := range []struct {
		chosen string
		ranks  int
		want   string
	}{
		{"c,a", 0, "c a"}, // the first three are the answers of Open MPI 5.0.11
		{"c:2,a:1", 0, "c c a"},
		{"a:3", 3, "a a a"},
		{"C,a", 4, "c c a a"},
	} {
		list, err := filter(c.chosen, c.ranks)
		require.NoError(t, err)
		assert.Equal(t, c.want, placed(t, list, c.ranks), c.chosen)
	}
	list, _ := filter("c", 1)
	assert.Equal(t, Host{Name: "c", User: "me", Port: 23}, list[0].Host)
	for _, absent := range []string{"b", "d", "you@c"} {
		_, err := filter(absent, 1)
		assert.EqualError(t, err, absent+" has no slot in the hostfile")
	}
}
