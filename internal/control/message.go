// Package control carries the few messages that run a job, as opposed to the
// many that its ranks send each other.
//
//	gorun ◄──── link ────► agent ◄──── stream ────► rank
//	                    (one a host)
//
// A rank dials its host's agent and proves that it knows the job's key. The
// stream stays open until the rank finishes: if it closes sooner, the rank has
// died, and if the agent closes it, the job is over. The link between gorun and
// an agent is private from birth, and carries the same frames.
package control

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
)

// A Kind says what a message means, and so what its fields hold.
type Kind uint8

// Kinds that a rank sends or receives. A change to these needs a new [version].
const (
	Welcome   Kind = iota + 1 // to a rank: it has joined; Data describes its host
	Refused                   // to a rank: it has not; Data says why
	Gossip                    // either way on a link, or on a stream to rank 0: Data belongs to package membership
	Finalized                 // from Rank: it finished well
	Aborted                   // from Rank: end the job with status Value, for the reason in Data
	Died                      // to every rank: Rank is dead, and the job goes on for now
	Arrived                   // to rank 0, where it stands in for gorun: the job has Value ranks, and Data says where this one runs
	Ended                     // from rank 0, likewise: exit with status Value, for the reason in Data
	Released                  // from rank 0, likewise: it has finalized, and will hang up
	Sample                    // to every rank, a query; from Rank, the answer in Data
	Snapshot                  // likewise
	Recording                 // likewise, also unasked; Data continues the answer, or ends it if there is none
	Note                      // from Rank for rank Value, or to Rank from rank Value: Data belongs to package bootstrap
	Address                   // from Rank, to its agent: Data is its address
	Lookup                    // likewise: it wants the entries of the ids in Data, once all are known; Value numbers the request
	Table                     // to a rank: Data holds the entries for its request Value
	Admit                     // from Rank, and on to gorun: Data is a request for newcomers
	Admitted                  // to an agent, and on to the ranks that it names: Data is the answer
	Waiting                   // to every rank: joiners wait to be admitted, unless Value is 0
)

// Kinds that only gorun and its agents use. A joiner may be another build, so a change to these needs a new version too.
const (
	Start      Kind = iota + 128 // to an agent: Data is its plan
	Signal                       // to an agent: send every rank the signal named in Data; from one: a batch system has sent it there
	Interrupt                    // likewise, and the ranks are expected to end; from gorun -join, word that it has done that
	Kill                         // to an agent: end every process now; unless Value is 0, the ranks have ended well
	Expel                        // to an agent: end Rank now, for the reason in Data
	Started                      // the agent has started all its ranks; in an open job, Data names its machine
	Replace                      // to an agent: start the rank in Data, in a job that has had Value ranks
	Finish                       // to an agent: no more replacements will come
	Offer                        // from gorun -join: Data describes its ranks; the answer is Start or Refused, and the last word may be Ended
	Joined                       // Rank called Init
	Exited                       // Rank exited with status Value
	Signaled                     // Rank was killed by signal Value, named in Data
	Left                         // Rank closed its stream without finalizing, and still runs
	Dying                        // Rank is out of the job, and how it ended will follow
	Beat                         // either way: the sender lives; Data belongs to package hostwatch
	Stdout                       // Rank wrote Data, or closed the file if there is none
	Stderr                       // likewise
	MoreOut                      // to an agent: Value more bytes of Rank's Stdout are welcome
	MoreErr                      // likewise for Stderr
	Input                        // to an agent: Data is for rank 0's standard input, or ends it if there is none
	MoreIn                       // one more Input is welcome
	Fetch                        // the agent lacks program number Value
	Piece                        // to an agent: Data continues that program, or ends it if there is none
	Failed                       // the agent cannot go on: exit with status Value, for the reason in Data
	Done                         // the agent's last message: no process or output is left
	Warning                      // from an agent that gorun has itself started: Data is for the user, and the job goes on
	Alone                        // likewise: Rank's program has become a world of one
	PMIInit                      // Rank has begun to use PMI
	PMIBarrier                   // Rank has entered PMI's barrier; Data holds what it has put, and goes on to every agent
	PMIRelease                   // to an agent: every rank has entered that barrier
	Survey                       // to an agent, before its plan: describe the machine, and its processors unless Value is 0; the answer is in Data
)

// MaxData is the most that one message carries.
const MaxData = 32 << 20

// A Message is one frame. Numbers are little-endian.
//
//	0      1        5                13         17
//	┌──────┬────────┬────────────────┬──────────┬──────
//	│ kind │  rank  │     value      │  length  │ data…
//	└──────┴────────┴────────────────┴──────────┴──────
type Message struct {
	Kind  Kind
	Rank  int
	Value int
	Data  []byte
}

const headerSize = 17

func (m Message) appendTo(b []byte) []byte {
	b = append(b, byte(m.Kind))
	b = binary.LittleEndian.AppendUint32(b, uint32(m.Rank))
	b = binary.LittleEndian.AppendUint64(b, uint64(m.Value))
	b = binary.LittleEndian.AppendUint32(b, uint32(len(m.Data)))
	return append(b, m.Data...)
}

func readMessage(r io.Reader) (Message, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return Message{}, err
	}
	m := Message{
		Kind:  Kind(header[0]),
		Rank:  int(binary.LittleEndian.Uint32(header[1:])),
		Value: int(binary.LittleEndian.Uint64(header[5:])),
	}
	length := int64(binary.LittleEndian.Uint32(header[13:]))
	if length > MaxData {
		return Message{}, fmt.Errorf("a control message claims %d bytes, and the limit is %d", length, MaxData)
	}
	if length == 0 {
		return m, nil
	}
	// Memory follows the bytes that arrive, not the length that was claimed.
	data := bytes.NewBuffer(make([]byte, 0, min(length, 64<<10)+bytes.MinRead))
	if _, err := io.CopyN(data, r, length); err != nil {
		return Message{}, fmt.Errorf("a control message was cut short: %w", err)
	}
	m.Data = data.Bytes()
	return m, nil
}
