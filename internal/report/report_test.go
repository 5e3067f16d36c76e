package report

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

var recvSite = Site{Call: "Recv", File: "/src/ring/main.go", Line: 12}

func receiving(peer, tag int, unmatched ...Message) RankStatus {
	wait := Wait{Site: recvSite, Direction: Receiving, Peer: peer, Tag: tag, Waited: 10 * time.Second}
	return RankStatus{Answered, Snapshot{Waits: []Wait{wait}, Unmatched: unmatched}}
}

func TestStallNamesWaitsTheCycleAndNearMisses(t *testing.T) {
	collective := Wait{Site: Site{"Bcast", "/src/ring/main.go", 20}, Operation: "Bcast of 3 int with root 0", Peer: 0, Tag: NoTag, Waited: time.Minute}
	assert.Equal(t, `  rank 0: Recv from rank 1, tag 7, at ring/main.go:12 (10s)
  rank 1: Recv from rank 0, tag 7, at ring/main.go:12 (10s)
  rank 2: Bcast of 3 int with root 0, waiting for rank 0, at ring/main.go:20 (1m0s)
  rank 3: does not answer; it may be stopped, in a debugger, or starved of CPU
  ranks 4-5: in no MPI call; computing, or blocked on something else
  deadlock cycle: rank 0 -> rank 1 -> rank 0
  near miss: rank 0 holds 2 int from rank 1 with tag 8, but waits for tag 7
  near miss: rank 0 holds 1 byte from rank 2 with tag 7, but waits for rank 1
  near miss: rank 1 holds 1 bool from rank 0 with tag 7, but waits on another communicator
`, Stall([]RankStatus{
		receiving(1, 7, Message{1, 8, 0, "2 int"}, Message{2, 7, 0, "1 byte"}, Message{2, 8, 0, "far off"}),
		receiving(0, 7, Message{0, 7, 99, "1 bool"}),
		{Answered, Snapshot{Waits: []Wait{collective}}},
		{State: Silent},
		{State: Answered},
		{State: Answered},
	}))
}

func TestStallOfARingOf256FitsAScreen(t *testing.T) {
	ranks := make([]RankStatus, 256)
	for rank := range ranks {
		previous := (rank + 255) % 256
		ranks[rank] = receiving(previous, rank, Message{previous, 999, 0, "1 int"})
	}
	lines := strings.Split(Stall(ranks), "\n")
	assert.Equal(t, "  ranks 0-255: Recv from rank r-1, tags 0 to 255, at ring/main.go:12 (10s)", lines[0])
	assert.Equal(t, "  deadlock cycle: rank 0 -> rank 255 -> rank 254 -> rank 253 -> ... -> rank 1 -> rank 0 (256 ranks)", lines[1])
	assert.Equal(t, "  and 251 other near misses", lines[7])
}

func TestStallWithoutACycleClaimsNone(t *testing.T) {
	assert.NotContains(t, Stall([]RankStatus{receiving(1, 0), receiving(2, 0), receiving(AnyRank, AnyTag), receiving(2, 0)}), "cycle")
}

func TestDetectorReportsEachStallOnceAndOnlyThose(t *testing.T) {
	for name, c := range map[string]struct {
		sample  func(second int) Sample
		reports []int
	}{
		"stalled":            {func(int) Sample { return Sample{Waiting: true} }, []int{10}},
		"in no call":         {func(int) Sample { return Sample{} }, nil},
		"computing":          {func(s int) Sample { return Sample{Waiting: true, CPU: time.Duration(s) * time.Second / 2} }, nil},
		"transferring":       {func(s int) Sample { return Sample{Waiting: true, Activity: uint64(s / 5)} }, nil},
		"retrying":           {func(s int) Sample { return Sample{Tries: uint64(s)} }, []int{10}},
		"with pauses":        {func(s int) Sample { return Sample{Tries: uint64(s+3) / 4} }, []int{13}},
		"tried a while":      {func(s int) Sample { return Sample{Tries: uint64(min(s, 9))} }, nil},
		"tries rarely":       {func(s int) Sample { return Sample{Tries: uint64(s / 12)} }, nil},
		"tries and computes": {func(s int) Sample { return Sample{Tries: uint64(s), CPU: time.Duration(s) * time.Second / 2} }, nil},
		"tries briskly": {func(s int) Sample {
			return Sample{Tries: uint64(s), CPU: time.Duration(s) * time.Second / 4, Overhead: time.Duration(s) * time.Second / 5}
		}, []int{10}},
		"tries and moves": {func(s int) Sample { return Sample{Tries: uint64(s), Activity: uint64(s / 5)} }, nil},
		"stalls twice":    {func(s int) Sample { return Sample{Waiting: true, Activity: uint64(s / 20)} }, []int{10, 30}},
	} {
		d, reports := Detector{After: DefaultStall}, []int(nil)
		for second := range 40 {
			if d.Observe(time.Unix(int64(second), 0), map[int]Sample{0: {Waiting: true}, 1: c.sample(second)}) {
				reports = append(reports, second)
			}
		}
		assert.Equal(t, c.reports, reports, name)
	}
}

func sampleRecordings() []Recording {
	start := time.Unix(100, 0)
	hostile := Site{Call: "Send", File: "/src/app/<script>\x1b.go", Line: 3}
	sender := Recording{
		Start: start, Elapsed: 4 * time.Second, Waiting: time.Second, Overlapped: 2 * time.Second,
		Sites:   []SiteCost{{hostile, 2, 3000, time.Second}},
		Traffic: map[Pair]int64{{0, 1}: 3000},
		Calls:   []Call{{Start: 1000, End: 2000, Peer: 1, Tag: 5}, {Start: 3000, End: 4000, Peer: 1, Tag: 5}},
		Sends:   []MessageEnd{{Posted: 1000, Call: 0, Peer: 1, Tag: 5}, {Posted: 3000, Call: 1, Peer: 1, Tag: 5}},
	}
	sender.Sizes[11] = 2
	// The receives finish in the opposite order, in calls that overlap, on a host whose clock is an hour off.
	receiver := Recording{
		Rank: 1, Host: 1, Start: start.Add(time.Hour), Elapsed: 4 * time.Second, Waiting: 3 * time.Second,
		Sites:    []SiteCost{{recvSite, 2, 3000, 3 * time.Second}},
		Calls:    []Call{{Start: 600, End: 5000}, {Start: 500, End: 6000}},
		Receives: []MessageEnd{{Posted: 600, Call: 0, Tag: 5}, {Posted: 500, Call: 1, Tag: 5}},
		Dropped:  9,
	}
	return []Recording{receiver, sender}
}

func TestProfileTextHasEverySection(t *testing.T) {
	var out strings.Builder
	require.NoError(t, ProfileText(&out, 3, sampleRecordings()))
	for _, line := range []string{
		`No recording came from rank 2`,
		`0 +4s +3s +1s +25.0% +2.93 KiB +0 B`,
		`Calls were also under way for 2s on rank 0, while other goroutines computed`,
		`Recv +ring/main.go:12 +3s +75.0% +2 +1.5s +2.93 KiB +1\nSend +app/<script>\?.go:3`,
		`1 KiB to under 2 KiB +2 +100.0%`,
		`0 +1 +3000 `,
	} {
		assert.Regexp(t, line, out.String())
	}
}

func TestProfilePageIsSelfContainedAndKeepsTextAsText(t *testing.T) {
	var out strings.Builder
	require.NoError(t, ProfilePage(&out, 200, sampleRecordings()))
	assert.Contains(t, out.String(), "&lt;script&gt;")
	assert.Contains(t, out.String(), "<title>ranks 0-3 to ranks 0-3: 2.93 KiB</title>")
	assert.NotRegexp(t, `<script|src=|href=|url\(|ZgotmplZ`, out.String())
}

func TestDetectorOverrulesARankThatTookItselfForBusy(t *testing.T) {
	ranks := make([]RankStatus, 2)
	for rank := range ranks {
		wait := Wait{Site: Site{Call: "Iprobe"}, Direction: Receiving, Peer: 1 - rank, Retrying: true, Busy: rank == 1}
		ranks[rank] = RankStatus{State: Answered, Snapshot: Snapshot{Waits: []Wait{wait}}}
	}
	assert.Contains(t, DetectedStall(ranks), "deadlock cycle")
	assert.NotContains(t, Stall(ranks), "deadlock cycle")
}
