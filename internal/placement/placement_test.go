package placement

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/hosts"
)

// synthetic numbers its processors as Linux does on x86: the first thread of every core, and then the second.
func synthetic(sockets, nodesEach, coresEach, threads int) (t cores.Topology) {
	total := sockets * nodesEach * coresEach
	for core := range total {
		for thread := range threads {
			t = append(t, cores.CPU{cores.Socket: core / coresEach / nodesEach, cores.NUMA: core / coresEach, cores.Core: core, cores.Thread: thread*total + core})
		}
	}
	return t
}

// cluster has hosts like that of testdata, but for small, which has two plain cores. alias is another name of a.
func cluster(h hosts.Host) (Machine, bool) {
	switch h.Name {
	case "small":
		return Machine{h.Name, synthetic(1, 1, 2, 1)}, true
	case "alias":
		h.Name = "a"
	}
	return Machine{h.Name, synthetic(2, 2, 2, 2)}, true
}

// request reads flags that each have a value. -file is a hostfile's lines, which commas part.
func request(t *testing.T, flags string) (r Request, err error) {
	r.MaxRanks = 100
	for i, text := range strings.Split(flags, " : ") {
		value := map[string]string{}
		for words := strings.Fields(text); len(words) > 0; words = words[2:] {
			value[strings.TrimLeft(words[0], "-")] = words[1]
		}
		program := Program{Name: "prog"}
		program.Ranks, _ = strconv.Atoi(value["np"])
		if list := value["host"] + value["file"]; list != "" {
			program.Hosts, err = hosts.ParseList(strings.ReplaceAll(list, "+", " "))
			require.NoError(t, err)
			for i := range program.Hosts {
				program.Hosts[i].Bare = program.Hosts[i].Bare && value["file"] != ""
			}
		}
		if i == 0 {
			r.Hosts, program.Hosts = program.Hosts, nil
			r.PerHost, _ = strconv.Atoi(value["ppn"])
			if r.Policy, err = ParsePolicy(value["map-by"], value["rank-by"], value["bind-to"]); err != nil {
				return r, err
			}
		}
		if name := value["rankfile"]; name != "" {
			r.Rankfile, err = ReadRankfile(filepath.Join("testdata", name))
			require.NoError(t, err)
		}
		r.Programs = append(r.Programs, program)
	}
	return r, nil
}

// describe gives each rank's host, and its processors if it is bound.
func describe(r Request) string { return describeOn(r, cluster) }

func describeOn(r Request, machines func(hosts.Host) (Machine, bool)) string {
	l, _, err := r.Place(machines)
	if err != nil {
		return err.Error()
	}
	var ranks []string
	for rank, host := range l.HostOf {
		text := l.Hosts[host].Name
		if l.Bindings != nil && l.Bindings[rank] != nil {
			text += ":" + cores.FormatList(l.Bindings[rank].Numbers())
		}
		ranks = append(ranks, text)
	}
	return strings.Join(ranks, " ")
}

func placed(t *testing.T, flags string) string {
	r, err := request(t, flags)
	if err != nil {
		return err.Error()
	}
	return describe(r)
}

func TestRanksGoWhereOpenMPIAndHydraPutThem(t *testing.T) {
	for _, peer := range []string{"testdata/openmpi.txt", "testdata/hydra.txt"} {
		data, err := os.ReadFile(peer)
		require.NoError(t, err)
		for number, line := range hosts.Lines(data) {
			flags, want, _ := strings.Cut(line, " => ")
			assert.Equal(t, want, placed(t, flags), "%s:%d: %s", peer, number, flags)
		}
	}
}

func assertPlaced(t *testing.T, table map[string]string) {
	t.Helper()
	for flags, want := range table {
		assert.Equal(t, want, placed(t, flags), flags)
	}
}

func TestBindingAloneMovesNoRankToAnotherHost(t *testing.T) {
	assertPlaced(t, map[string]string{
		"-file a,b -np 3 -bind-to core":          "a:0,8 b:0,8 a:1,9",
		"-host small:3,b -bind-to core":          "small:0 small:1 small:0 b:0,8",
		"-host a,b -np 5 -bind-to socket":        "a:0-3,8-11 b:0-3,8-11 a:0-3,8-11 b:4-7,12-15 a:4-7,12-15",
		"-np 9 -host a -bind-to core":            "a:0 a:1 a:2 a:3 a:4 a:5 a:6 a:7 a:8",
		"-file a,b -np 3 -map-by :oversubscribe": "a b a",
	})
}

func TestBindingToCoresAloneFollowsTheKernelsNumbers(t *testing.T) {
	alternating := synthetic(2, 1, 2, 2)
	for i, number := range []int{0, 4, 2, 6, 1, 5, 3, 7} {
		alternating[i][cores.Thread] = number
	}
	for flags, want := range map[string]string{
		"-host a -np 3 -bind-to core":              "a:0,4 a:1,5 a:2,6",
		"-host a -np 6 -bind-to core":              "a:0 a:1 a:2 a:3 a:4 a:5",
		"-host a -np 3 -bind-to core -map-by slot": "a:0,4 a:2,6 a:1,5",
	} {
		r, err := request(t, flags)
		require.NoError(t, err)
		assert.Equal(t, want, describeOn(r, func(hosts.Host) (Machine, bool) { return Machine{"a", alternating}, true }), flags)
	}
}

func TestEachHostIsMappedByItsOwnTopology(t *testing.T) {
	assertPlaced(t, map[string]string{
		"-host small,a -map-by ppr:1:socket":             "small:0-1 a:0-3,8-11 a:4-7,12-15",
		"-file small,a -np 4 -map-by slot":               "small small a a",
		"-file small,a -np 3 -map-by slot:pe=2":          "small:0-1 a:0-1,8-9 a:2-3,10-11",
		"-file small,a -map-by slot:pe=4":                "a:0-3,8-11 a:4-7,12-15",
		"-file small,small,a -np 3 -map-by slot:hwtcpus": "small small a",
	})
}

func TestTwoNamesOfOneMachineShareItsCores(t *testing.T) {
	assertPlaced(t, map[string]string{
		"-host a,alias,b,a -bind-to core":                 "a:0,8 alias:1,9 b:0,8 a:2,10",
		"-host a,alias -bind-to socket":                   "a:0-3,8-11 alias:4-7,12-15",
		"-host a,alias -map-by ppr:1:node:PE=2":           "a:0-1,8-9 alias:2-3,10-11",
		"-np 1 -host a -bind-to core : -np 1 -host alias": "a:0,8 alias:1,9",
	})
}

// Open MPI 5 refuses these, or has no such flag any more.
func TestPlacementsBeyondOpenMPI(t *testing.T) {
	assertPlaced(t, map[string]string{
		"-host a:4 -map-by socket -rank-by core -bind-to core":          "a:0,8 a:1,9 a:4,12 a:5,13",
		"-host a:4 -map-by ppr:2:socket -rank-by socket -bind-to core":  "a:0,8 a:4,12 a:1,9 a:5,13",
		"-host a:3 -map-by core:PE=2":                                   "a:0-1,8-9 a:2-3,10-11 a:4-5,12-13",
		"-host a -map-by slot:PE=6":                                     "a:0-5,8-13",
		"-host a:2 -map-by slot:PE=2 -bind-to none":                     "a a",
		"-host a:1,b:3,c:2 -map-by node":                                "a b c b c b",
		"-host a,b -map-by ppr:2:node":                                  "a a b b",
		"-host a,b -map-by ppr:2:node -ppn 2":                           "a a b b",
		"-host small -np 3 -map-by core":                                "small small small",
		"-host small -np 3 -map-by core -bind-to core":                  "small:0 small:0 small:1",
		"-host small -np 2 -map-by slot:PE=2:OVERSUBSCRIBE":             "small:0-1 small:0-1",
		"-host a+slots=1+max_slots=2,b -np 6 -map-by slot":              "a a b b b b",
		"-host me@localhost,localhost.example,b -np 2 -map-by :nolocal": "b b",
		"-np 2 -host a : -np 2 -host b,c : -np 1":                       "a a b c a",
	})
}

func TestWhatCannotBeDoneIsRefusedByName(t *testing.T) {
	for flags, want := range map[string]string{
		"-map-by l3cache":                              `-map-by: gorun cannot map by "l3cache"`,
		"-map-by seq":                                  "cannot map by seq",
		"-map-by pe-list=0,1":                          `cannot map by "pe-list=0,1"`,
		"-map-by socket:2":                             `no modifier "2"`,
		"-map-by node:span=1":                          `no modifier "span=1"`,
		"-map-by ppr:2":                                "want ppr:N:WHAT",
		"-map-by ppr:0:node":                           `the N of ppr:N is "0"`,
		"-map-by ppr:1:board":                          `for each "board"`,
		"-map-by slot:PE=":                             `PE is ""`,
		"-map-by slot:PE=2 -bind-to core:3":            "both 2 and 3",
		"-map-by slot:span":                            "SPAN needs",
		"-map-by rankfile":                             "rankfile:FILE=name",
		"-map-by slot:file=x":                          "rankfile:FILE=name",
		"-map-by :oversubscribe,nooversubscribe":       "not both",
		"-rank-by l2cache":                             `-rank-by: gorun cannot rank by "l2cache"`,
		"-bind-to user:0,1":                            `-bind-to: gorun cannot bind to "user"`,
		"-bind-to socket:2":                            `no modifier "2" for socket`,
		"-map-by slot:PE=2 -bind-to numa":              "leave out the binding to a NUMA node",
		"-bind-to core":                                "how many ranks of prog?",
		"-host a:101":                                  "at most 100 ranks",
		"-host a:101 -map-by node":                     "at most 100 ranks",
		"-np 1 -map-by :nolocal":                       "-nolocal leaves no host for prog",
		"-np 9 -map-by :nooversubscribe":               "localhost would get 9 ranks, and has slots for 8",
		"-host a,b -map-by ppr:2:node:nooversubscribe": "a would get 2 ranks, and has slots for 1",
		"-host a,b -np 5 -map-by ppr:1:socket":         "with 1 on each socket, the hosts hold 4",
		"-host a -ppn 2 -map-by ppr:2:socket":          "gives a 4 ranks, and -ppn gives it 2",
		"-host a+max_slots=2 -np 3 -map-by node":       "max_slots add up to 2",
		"-host a -np 3 -map-by slot:PE=4":              "PE=4: on a, a host would need 12 cores, and has 8",
		"-host a -map-by numa:PE=3:oversubscribe":      "a NUMA node would need 3 cores, and has 2",
		"-host a -map-by ppr:3:socket:PE=2":            "a socket would need 6 cores, and has 4",
		"-rankfile sockets.ranks -map-by node":         "leave out -map-by",
		"-rankfile sockets.ranks -np 4":                "sockets.ranks: rank 3 has no line",
		"-rankfile sockets.ranks -host a":              "sockets.ranks:2: b is not among the hosts",
		"-rankfile relative.ranks -host a":             "relative.ranks:1: there is no host +n1",
		"-rankfile relative.ranks -host small,small2":  "relative.ranks:2: small has no socket 1: the last that the job may use is 0",
	} {
		assert.Contains(t, placed(t, flags), want, flags)
	}
}

func TestOnlyMachinesThatMatterAreAskedFor(t *testing.T) {
	for flags, want := range map[string]string{
		"-file a,b,c -np 2":                                  "",
		"-file a,b,c -np 2 -map-by ppr:1:node":               "",
		"-host a,b,c -np 2 -map-by socket -bind-to none":     "",
		"-rankfile sockets.ranks -bind-to none":              "",
		"-file a,b,c -np 2 -bind-to core":                    "ab",
		"-file a,b,c -np 2 -map-by ppr:1:node:PE=2":          "ab",
		"-file a,b,c -rankfile sockets.ranks":                "ab",
		"-file a,b,c -np 2 -map-by slot":                     "abc",
		"-host a,b -np 1 -map-by ppr:1:numa : -np 1 -host c": "abc",
	} {
		r, err := request(t, flags)
		require.NoError(t, err)
		_, needed, err := r.Place(func(hosts.Host) (Machine, bool) { return Machine{}, false })
		require.NoError(t, err, flags)
		names := ""
		for _, h := range needed {
			names += h.Name
		}
		assert.Equal(t, want, names, flags)
	}
}

// checkPromises places a job on machines with holes, as a cpuset leaves them. An error is a fair answer.
func checkPromises(t *testing.T, random *rand.Rand, mapBy, rankBy, bindTo string) {
	policy, err := ParsePolicy(mapBy, rankBy, bindTo)
	if err != nil {
		return
	}
	machines := map[string]cores.Topology{}
	r := Request{Policy: policy, Programs: []Program{{Ranks: 1 + random.IntN(9)}, {Ranks: 1 + random.IntN(3)}}, MaxRanks: 100}
	for _, name := range []string{"a", "b", "c"} {
		for i, cpu := range synthetic(1+random.IntN(2), 1+random.IntN(2), 1+random.IntN(3), 1+random.IntN(2)) {
			if i == 0 || random.IntN(4) > 0 {
				machines[name] = append(machines[name], cpu)
			}
		}
		r.Hosts = append(r.Hosts, hosts.Entry{Host: hosts.Host{Name: name}, Slots: 1 + random.IntN(6), Bare: random.IntN(3) == 0})
	}
	l, _, err := r.Place(func(h hosts.Host) (Machine, bool) { return Machine{h.Name, machines[h.Name]}, true })
	if err != nil {
		return
	}
	about := fmt.Sprint(mapBy, " ", rankBy, " ", bindTo, " ", r.Hosts, l)
	require.Len(t, l.HostOf, r.Programs[0].Ranks+r.Programs[1].Ranks, about)
	require.Zero(t, l.HostOf[0], about)
	taken := map[[2]int]bool{}
	for rank, binding := range l.Bindings {
		require.True(t, len(binding) > 0 || !policy.bindStated, about)
		require.Subset(t, machines[l.Hosts[l.HostOf[rank]].Name].Numbers(), binding.Numbers(), about)
		for _, cpu := range binding.Numbers() {
			require.False(t, taken[[2]int{l.HostOf[rank], cpu}] && policy.pe > 0 && !policy.overload && !policy.oversubscribe, about)
			taken[[2]int{l.HostOf[rank], cpu}] = true
		}
	}
}

func TestEveryRankIsPlacedOnProcessorsThatItsHostHasAndPESharesNone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	oneOf := func(words string) string {
		choices := strings.Split(words, " ")
		return choices[random.IntN(len(choices))]
	}
	for range 500 {
		checkPromises(t, random, oneOf(" slot node socket numa core hwthread ppr:2:node ppr:2:socket ppr:1:core")+oneOf("  :pe=1 :pe=2 :span :hwtcpus"),
			oneOf("  slot node fill span socket hwthread"), oneOf("  none core hwthread socket numa"))
	}
}

func FuzzAnyPolicyThatIsAcceptedKeepsItsPromises(f *testing.F) {
	f.Add("ppr:2:Socket:PE=2,NOLOCAL", "node", "CORE:overload-allowed", uint64(1))
	f.Add("numa:span", "hwthread", "hwthread:2", uint64(2))
	f.Fuzz(func(t *testing.T, mapBy, rankBy, bindTo string, seed uint64) {
		checkPromises(t, rand.New(rand.NewPCG(seed, 0)), mapBy, rankBy, bindTo)
	})
}

func TestManualsExamplesAreTrue(t *testing.T) {
	page, err := os.ReadFile("../../docs/placement.md")
	require.NoError(t, err)
	plain := func(h hosts.Host) (Machine, bool) { return Machine{h.Name, synthetic(2, 1, 4, 1)}, true }
	rows := regexp.MustCompile("(?m)^\\| `(-host .*)` \\| (.*) \\|$").FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, rows)
	for _, row := range rows {
		r, err := request(t, row[1])
		require.NoError(t, err)
		assert.Equal(t, row[2], describeOn(r, plain), row[1])
	}

	r, err := request(t, "-host a,me@b")
	require.NoError(t, err)
	r.Rankfile, err = parseRankfile("manual", regexp.MustCompile(`(?m)(^rank .*\n)+`).Find(page))
	require.NoError(t, err)
	assert.Equal(t, "a:0-1 b:4,6 a:0-4 b", describeOn(r, plain))
}
