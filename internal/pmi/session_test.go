package pmi

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const initRequest = "cmd=init pmi_version=1 pmi_subversion=1\n"

func begun(store *Store) *Session {
	s := NewSession(store, 2)
	s.Feed([]byte(initRequest))
	return s
}

func ask(s *Session, requests string) (string, []Event) {
	replies, events := s.Feed([]byte(requests))
	return string(replies), events
}

func TestMPICHsRequestsGetTheRepliesThatItExpects(t *testing.T) {
	s := NewSession(NewStore("job", "(vector,(0,1,2))"), 2)
	for _, exchange := range [][2]string{
		{"init pmi_version=1 pmi_subversion=1", "response_to_init rc=0 pmi_version=1 pmi_subversion=1"},
		{"get_maxes", "maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024"},
		{"get_appnum", "appnum rc=0 appnum=2"},
		{"get_my_kvsname", "my_kvsname rc=0 kvsname=job"},
		{"get kvsname=job key=PMI_process_mapping", "get_result rc=0 value=(vector,(0,1,2))"},
		{"get kvsname=job key=PMI_hwloc_xmlfile", "get_result rc=1 msg=no_such_key"},
		{"get_universe_size", "universe_size rc=0 size=-1"},
		{"put kvsname=job key=-bcast-1-0 value=segments=2", "put_result rc=0"},
		{"get kvsname=job key=-bcast-1-0", "get_result rc=0 value=segments=2"},
		{"finalize", "finalize_ack rc=0"},
	} {
		reply, _ := ask(s, "cmd="+exchange[0]+"\n")
		assert.Equal(t, "cmd="+exchange[1]+"\n", reply)
		assert.Equal(t, exchange[0] != "finalize", s.Active())
	}
}

func TestOlderGoProgramThatMeantToRunAloneJoinsNoWorld(t *testing.T) {
	replies, events := ask(begun(NewStore("job", "")), "cmd=put kvsname=job key=gorun-0 value=c2VlZA\n")
	assert.Empty(t, replies)
	require.Len(t, events, 1)
	assert.Equal(t, Broken, events[0].Kind)
	assert.Contains(t, string(events[0].Data), "GORUN_SIZE=1")
}

func TestBarrierCarriesEachPutToOtherHostsOnce(t *testing.T) {
	there := NewStore("job", "")
	s := begun(NewStore("job", ""))
	assert.Empty(t, s.Release())
	for _, want := range []string{"one", "two"} {
		replies, events := ask(s, "cmd=put key=k value="+want+"\ncmd=barrier_in\n")
		assert.Equal(t, "cmd=put_result rc=0\n", replies, "the barrier holds the rank")
		require.Equal(t, []Event{{Kind: Barrier, Data: []byte("k " + want + "\n")}}, events)
		there.Merge(events[0].Data)
		got, _ := ask(begun(there), "cmd=get key=k\n")
		assert.Equal(t, "cmd=get_result rc=0 value="+want+"\n", got)
		assert.Equal(t, "cmd=barrier_out rc=0\n", string(s.Release()))
	}
}

const spawnPart = "mcmd=spawn\nnprocs=1\nexecname=a\ntotspawns=2\narg1=cmd=finalize endcmd\n"

func TestRequestThatIsNotServedGetsOneRefusal(t *testing.T) {
	for request, reply := range map[string]string{
		"cmd=init pmi_version=2 pmi_subversion=0":                                   "response_to_init",
		"cmd=publish_name service=a port=b":                                         "publish_result",
		"cmd=unpublish_name service=a":                                              "unpublish_result",
		"cmd=lookup_name service=a":                                                 "lookup_result",
		"cmd=barrier_in group=0,1:7":                                                "barrier_out",
		"cmd=put value=a":                                                           "put_result",
		"cmd=put key=k value=" + strings.Repeat("v", maxValue):                      "put_result",
		"cmd=put value=v key=" + strings.Repeat("k", maxKey):                        "put_result",
		spawnPart + "spawnssofar=1\nendcmd\n" + spawnPart + "spawnssofar=2\nendcmd": "spawn_result",
	} {
		s := begun(NewStore("job", ""))
		got, events := ask(s, request+"\ncmd=get_appnum\n")
		assert.Equal(t, "cmd="+reply+" rc=1 msg=not_served_by_gorun\ncmd=appnum rc=0 appnum=2\n", got)
		require.Len(t, events, 1)
		assert.Equal(t, Refused, events[0].Kind)
	}
}

func TestRequestThatHasNoAnswerBreaksTheSession(t *testing.T) {
	for requests, want := range map[string]string{
		"cmd=dance\n":                      `does not know: "cmd=dance"`,
		"\n":                               "does not know",
		strings.Repeat("x", maxLine+1):     "over 65536 bytes",
		"cmd=barrier_in\ncmd=barrier_in\n": "twice",
		"cmd=finalize\ncmd=barrier_in\n":   "without init",
	} {
		s := begun(NewStore("job", ""))
		_, events := ask(s, requests)
		require.NotEmpty(t, events)
		last := events[len(events)-1]
		assert.Equal(t, Broken, last.Kind)
		assert.Contains(t, string(last.Data), want)
		replies, events := ask(s, "\ncmd=get_maxes\n")
		assert.Empty(t, replies)
		assert.Empty(t, events)
	}
}

func TestAbortKeepsItsStatusAndIsNeverTakenForSuccess(t *testing.T) {
	for request, status := range map[string]int{"exitcode=7 message=abort": 7, "exitcode=0": 0, "exitcode=-1": -1, "exitcode=x": 1, "": 1} {
		replies, events := ask(begun(NewStore("job", "")), "cmd=abort "+request+"\n")
		assert.Empty(t, replies)
		assert.Equal(t, []Event{{Kind: Aborted, Value: status}}, events)
	}
}

func TestRankCannotPutWithoutEnd(t *testing.T) {
	s := begun(NewStore("job", ""))
	s.total = maxPuts - len("k v\n")
	replies, _ := ask(s, strings.Repeat("cmd=put key=k value=v\n", 2))
	assert.Equal(t, "cmd=put_result rc=0\ncmd=put_result rc=1 msg=not_served_by_gorun\n", replies)
}

func FuzzRequestsMeanTheSameHoweverTheyAreCut(f *testing.F) {
	f.Add([]byte(initRequest+"cmd=put key=k value=v\ncmd=get key=k\ncmd=barrier_in\ncmd=abort exitcode=3\n"), uint8(7))
	f.Add([]byte(spawnPart+"endcmd\ncmd=gorun_alone pid=4\ncmd=\n"), uint8(0))
	f.Fuzz(func(t *testing.T, requests []byte, cut uint8) {
		wantReplies, wantEvents := NewSession(NewStore("job", ""), 0).Feed(requests)
		assert.LessOrEqual(t, bytes.Count(wantReplies, []byte("\n")), bytes.Count(requests, []byte("\n")))
		s := NewSession(NewStore("job", ""), 0)
		var replies []byte
		var events []Event
		for piece := range slices.Chunk(requests, int(cut)+1) {
			r, e := s.Feed(piece)
			replies, events = append(replies, r...), append(events, e...)
			require.LessOrEqual(t, len(s.partial), maxLine)
		}
		assert.Equal(t, wantReplies, replies)
		assert.Equal(t, wantEvents, events)
		for _, e := range events {
			if there := NewStore("job", ""); e.Kind == Barrier {
				there.Merge(e.Data)
				for key := range there.values {
					assert.Contains(t, s.store.values, key)
				}
			}
		}
	})
}
