package pmi

import (
	"bytes"
	"fmt"
	"strconv"
)

// The limits are Hydra's. Like its, they count the zero that ends a C string.
const (
	maxName  = 256
	maxKey   = 64
	maxValue = 1024
)

// maxPuts bounds all that a rank ever puts, since every host keeps it. MPICH puts about a kilobyte.
const maxPuts = 4 << 20

// An EventKind is something that a rank has asked for, and that concerns more than its own session.
type EventKind int

// The kinds of [Event].
const (
	Began   EventKind = iota // the rank has sent init
	Barrier                  // it waits for [Session.Release]; Data is for every host's [Store.Merge]
	Aborted                  // it asks that the job end with status Value
	Refused                  // it has been denied what Data names
	Broken                   // it has done what Data says, and can be served no more
	Alone                    // process Value has called [SayAlone]
)

// An Event is what a [Session] leaves to its owner.
type Event struct {
	Kind  EventKind
	Value int
	Data  []byte
}

// A Session is the server's side of one rank's socket. It does no I/O.
// After finalize, the rank's next program may send init again.
type Session struct {
	store  *Store
	appnum int

	partial []byte            // a line that has yet to end
	spawn   map[string]string // the counts of a spawn request that has yet to end
	puts    []byte            // since the last barrier
	total   int               // bytes ever put
	active  bool
	waiting bool
	broken  bool

	replies []byte
	events  []Event
}

// NewSession serves a rank that runs the job's program number appnum.
func NewSession(store *Store, appnum int) *Session { return &Session{store: store, appnum: appnum} }

// Active reports whether the rank has sent init, and no finalize since.
func (s *Session) Active() bool { return s.active }

// Feed takes bytes that the rank has sent, and returns those to send it.
func (s *Session) Feed(data []byte) (replies []byte, events []Event) {
	s.replies, s.events = nil, nil
	for piece := range bytes.Lines(data) {
		switch {
		case s.broken:
		case len(s.partial)+len(piece) > maxLine:
			s.fail(fmt.Sprintf("sent a PMI request of over %d bytes", maxLine))
		case piece[len(piece)-1] != '\n':
			s.partial = append(s.partial, piece...)
		default:
			line := string(s.partial) + string(piece)
			s.partial = nil
			s.serve(line)
		}
	}
	return s.replies, s.events
}

// Release returns the reply that lets the rank out of its barrier, if it is in one.
func (s *Session) Release() []byte {
	if !s.waiting {
		return nil
	}
	s.waiting = false
	return []byte("cmd=barrier_out rc=0\n")
}

func (s *Session) serve(line string) {
	request := parse(line)
	if s.spawn != nil || request["mcmd"] == "spawn" {
		s.skipSpawn(request)
		return
	}
	switch cmd := request["cmd"]; cmd {
	case "init":
		s.init(request["pmi_version"])
	case "get_maxes":
		s.reply("maxes rc=0 kvsname_max=%d keylen_max=%d vallen_max=%d", maxName, maxKey, maxValue)
	case "get_appnum":
		s.reply("appnum rc=0 appnum=%d", s.appnum)
	case "get_universe_size":
		s.reply("universe_size rc=0 size=-1") // unknown, as under Hydra without -usize
	case "get_my_kvsname":
		s.reply("my_kvsname rc=0 kvsname=%s", s.store.name)
	case "put":
		s.put(request["key"], request["value"])
	case "get":
		if value, ok := s.store.values[request["key"]]; ok {
			s.reply("get_result rc=0 value=%s", value)
		} else {
			s.reply("get_result rc=1 msg=no_such_key")
		}
	case "barrier_in":
		s.barrier(request["group"])
	case "finalize":
		s.active = false
		s.reply("finalize_ack rc=0")
	case "abort":
		status, err := strconv.Atoi(request["exitcode"])
		if err != nil {
			status = 1
		}
		s.events = append(s.events, Event{Kind: Aborted, Value: status})
	case "publish_name", "unpublish_name", "lookup_name":
		s.refuse(cmd[:len(cmd)-len("name")]+"result", "the name service of MPI_Publish_name")
	case cmdAlone:
		pid, _ := strconv.Atoi(request["pid"])
		s.events = append(s.events, Event{Kind: Alone, Value: pid})
	default: // no reply can be the one that it awaits
		s.fail(fmt.Sprintf("sent a PMI request that gorun does not know: %.80q", line[:len(line)-1]))
	}
}

// init answers with version 1.1, so that MPICH does without the barriers among groups that 1.2 adds.
func (s *Session) init(version string) {
	if version != "1" {
		s.refuse("response_to_init", fmt.Sprintf("PMI version %.8q", version))
		return
	}
	s.active = true
	s.events = append(s.events, Event{Kind: Began})
	s.reply("response_to_init rc=0 pmi_version=1 pmi_subversion=1")
}

func (s *Session) put(key, value string) {
	switch size := len(key) + len(value) + 2; {
	case key == ContactKey+"-0": // it knows nothing of [Decline], and cannot be told that its size is 1
		s.fail("ran a Go program of an older release without its GORUN_ variables; set GORUN_SIZE=1 to run that alone, or build it again")
	case key == "" || len(key) >= maxKey || len(value) >= maxValue:
		s.refuse("put_result", fmt.Sprintf("a PMI key of %d bytes with a value of %d", len(key), len(value)))
	case s.total+size > maxPuts:
		s.refuse("put_result", fmt.Sprintf("over %d MiB of PMI values", maxPuts>>20))
	default:
		s.store.values[key] = value
		s.puts, s.total = fmt.Appendf(s.puts, "%s %s\n", key, value), s.total+size
		s.reply("put_result rc=0")
	}
}

func (s *Session) barrier(group string) {
	switch {
	case group != "":
		s.refuse("barrier_out", "a PMI barrier among a group")
	case !s.active:
		s.fail("entered a PMI barrier without init")
	case s.waiting:
		s.fail("entered a PMI barrier twice; only one of its processes at a time may use MPI")
	default:
		s.events = append(s.events, Event{Kind: Barrier, Data: s.puts})
		s.waiting, s.puts = true, nil
	}
}

// skipSpawn reads the one request that has a line for each word. It comes in a part
// for each program, and only the last part has a reply.
func (s *Session) skipSpawn(words map[string]string) {
	if s.spawn == nil {
		s.spawn = map[string]string{}
	}
	for _, key := range []string{"totspawns", "spawnssofar"} {
		if count, ok := words[key]; ok && len(words) == 1 {
			s.spawn[key] = count
		}
	}
	if _, ends := words["endcmd"]; !ends || len(words) > 1 {
		return
	}
	if sofar := s.spawn["spawnssofar"]; sofar == "" || sofar == s.spawn["totspawns"] {
		s.refuse("spawn_result", "MPI_Comm_spawn")
	}
	s.spawn = nil
}

func (s *Session) reply(format string, args ...any) {
	s.replies = fmt.Appendf(s.replies, "cmd="+format+"\n", args...)
}

func (s *Session) refuse(reply, what string) {
	s.events = append(s.events, Event{Kind: Refused, Data: []byte(what)})
	s.reply("%s rc=1 msg=not_served_by_gorun", reply)
}

func (s *Session) fail(what string) {
	s.events = append(s.events, Event{Kind: Broken, Data: []byte(what)})
	s.broken = true
}
