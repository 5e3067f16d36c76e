//go:build !portable

package shm

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A side is an endpoint, and a receiver that keeps the payloads.
type side struct {
	*endpoint
	payloads [][]byte
	partial  []byte
	err      error
}

func (s *side) Connected() {}
func (s *side) Deliver(_ uct.MessageID, _ uct.Header, payload []byte) {
	s.payloads = append(s.payloads, bytes.Clone(payload))
}
func (s *side) Announce(_ uct.MessageID, _ uct.Header, size int) {
	s.partial = make([]byte, min(size, bulkSize))
}
func (s *side) Buffer(offset int) []byte { return s.partial[min(offset, len(s.partial)):] }
func (s *side) Complete()                { s.payloads = append(s.payloads, s.partial) }
func (s *side) Failed(err error)         { s.err = err }

func openWorker(t *testing.T, id uct.WorkerID) *iface { return openWith(t, uct.Config{Worker: id}) }

func openWith(t *testing.T, config uct.Config) *iface {
	bell, err := uct.NewBell()
	require.NoError(t, err)
	config.Bell = bell
	f, err := Transport{}.Open(config)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = f.Close(), bell.Close() })
	return f.(*iface)
}

func drive(t *testing.T, done func() bool, interfaces ...*iface) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); {
		require.True(t, time.Now().Before(deadline), "gave up waiting")
		events := 0
		for _, f := range interfaces {
			f.Arm()
			events += f.Progress()
		}
		if events == 0 {
			time.Sleep(50 * time.Microsecond)
		}
	}
}

func connect(t *testing.T, from, to *iface) *side {
	s := new(side)
	e, err := from.Connect(uct.Peer{Worker: to.config.Worker}, to.Address(), s)
	require.NoError(t, err)
	s.endpoint = e.(*endpoint)
	return s
}

func join(t *testing.T, a, b *iface) (*side, *side) {
	x, y := connect(t, a, b), connect(t, b, a)
	drive(t, func() bool { return x.state == open && y.state == open }, a, b)
	return x, y
}

func joinTwo(t *testing.T) (*side, *side) { return join(t, openWorker(t, 1), openWorker(t, 2)) }

func TestLayoutKeepsItsPromises(t *testing.T) {
	assert.EqualValues(t, lineSize, unsafe.Sizeof(line{}))
	assert.Zero(t, unsafe.Sizeof(ring{})%(2*lineSize))
	assert.LessOrEqual(t, (ringLines-1)*lineSize+payloadAt+maxInline, int(unsafe.Sizeof(ring{}.lines)), "the last record fits the slack")
	page := os.Getpagesize()
	if page == 4096 {
		assert.Less(t, 63*(pairSize+page)+bulkSize, 8<<20, "shared memory of one rank of 64")
	}
}

func TestOldPayloadIsNeverTakenForARecord(t *testing.T) {
	x, y := joinTwo(t)
	count := 0
	send := func(payload []byte) {
		require.NoError(t, x.Send(0, uct.Header{}, payload))
		y.iface.Progress()
		count++
		require.Len(t, y.payloads, count)
	}
	// Each line of payload starts with the very word that the reader awaits there a lap later.
	for x.out.head < ringLines {
		payload := make([]byte, maxInline)
		for at, position := maxShort, x.out.head+1; at+8 <= len(payload); at, position = at+lineSize, position+1 {
			binary.NativeEndian.PutUint64(payload[at:], uint64(newControl(position+ringLines, kindMessage, 0, 0)))
		}
		send(payload)
	}
	for range 2 * ringLines {
		send(nil)
	}
}

func TestReaderOfARingOfForgedPayloadFindsJustWhatWasSent(t *testing.T) {
	x, y := joinTwo(t)
	random := rand.New(rand.NewPCG(1, 2))
	var sent [][]byte
	sendForged := func(size int) bool {
		payload := make([]byte, size)
		for at, position := maxShort, x.out.head+1; at+8 <= size; at, position = at+lineSize, position+1 {
			binary.NativeEndian.PutUint64(payload[at:], uint64(newControl(position+ringLines, kindMessage, 0, 0)))
		}
		if x.Send(0, uct.Header{}, payload) != nil {
			return false
		}
		sent = append(sent, payload)
		// This is where a reader that had caught up would look.
		require.NotEqual(t, stampFor(x.out.head), control(x.out.lines.at(x.out.head).control.Load()).stamp())
		return true
	}
	for x.out.head < 100*ringLines {
		// Some bursts fill the ring to its last line, and the longest messages go through the bulk area.
		longest := []int{maxShort, 200, maxInline, 2 * maxInline}[random.IntN(4)]
		for range 1 << random.IntN(10) {
			if !sendForged(random.IntN(longest+1)) && !sendForged(0) {
				break
			}
		}
		drive(t, func() bool { return y.iface.Progress() == 0 && !y.in.ready() })
		require.Equal(t, sent, y.payloads)
		sent, y.payloads = nil, nil
	}
}

func TestPositionsPassTheStampsRange(t *testing.T) {
	x, y := joinTwo(t)
	const start = 1<<32 - 3
	x.out.head, x.out.end, y.in.tail, y.in.returned = start, start+ringLines, start, start
	y.in.flags.consumed.Store(start)
	y.iface.polls[0] = y.nextPoll()
	for i := range 10 {
		require.NoError(t, x.Send(0, uct.Header{}, nil))
		y.iface.Progress()
		require.Len(t, y.payloads, i+1)
	}
}

func TestCorruptRingFailsItsEndpoint(t *testing.T) {
	size := func(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }
	begun := func(k kind, payload []byte) func(*side) {
		return func(x *side) {
			x.out.put(kindBegin, 0, uct.Header{}, size(100))
			x.out.put(k, 0, uct.Header{}, payload)
		}
	}
	for name, corrupt := range map[string]func(*side){
		"unknown kind":        func(x *side) { x.out.put(99, 0, uct.Header{}, nil) },
		"long record":         func(x *side) { x.out.lines.at(0).control.Store(uint64(newControl(0, kindMessage, 0, maxInline+1))) },
		"negative size":       func(x *side) { x.out.put(kindBegin, 0, uct.Header{}, size(1<<63)) },
		"piece of nothing":    func(x *side) { x.out.put(kindInlinePiece, 0, uct.Header{}, size(1)) },
		"piece too long":      begun(kindBlockPiece, []byte{0, 0, 101, 0}),
		"piece past the area": begun(kindBlockPiece, []byte{bulkBlocks, 0, 2, 0}),
		"piece from nowhere":  begun(kindBlockPiece, nil),
		"block in a message":  begun(kindBlock, []byte{0, 0, 2, 0}),
		"block too long":      func(x *side) { x.out.put(kindBlock, 0, uct.Header{}, []byte{0, 0, 1, blockSize >> 8}) },
		"message in another":  begun(kindMessage, size(1)),
		"begun twice":         begun(kindBegin, size(1)),
		"counter ahead":       func(x *side) { x.in.flags.consumed.Store(1 << 40) },
	} {
		t.Run(name, func(t *testing.T) {
			x, y := joinTwo(t)
			corrupt(x)
			drive(t, func() bool {
				for y.Send(0, uct.Header{}, nil) == nil {
					continue
				}
				return y.err != nil
			}, y.iface)
			require.ErrorIs(t, y.err, errCorrupt)
			assert.Empty(t, y.payloads)
		})
	}
}

func TestStoppedReceiversWedgeNobody(t *testing.T) {
	sender := openWorker(t, 100)
	payload := bytes.Repeat([]byte("0123456"), maxHeldBlocks*blockSize/5)
	var stopped []*side
	for id := range uct.WorkerID(bulkBlocks / maxHeldBlocks) {
		x, y := join(t, sender, openWorker(t, id+1))
		sent, err := x.Stream(0, uct.Header{}, payload, 0)
		require.Equal(t, uct.ErrBusy, err)
		require.Equal(t, maxHeldBlocks*blockSize, sent, "one receiver's share")
		stopped = append(stopped, y)
	}
	require.Empty(t, sender.bulk.free)

	x, y := join(t, sender, openWorker(t, 99))
	sent := 0
	drive(t, func() bool {
		if sent < len(payload) {
			sent, _ = x.Stream(0, uct.Header{}, payload, sent)
		}
		return len(y.payloads) == 1
	}, y.iface)
	assert.True(t, bytes.Equal(payload, y.payloads[0]))
	for i := range 4 {
		drive(t, func() bool { return x.Send(0, uct.Header{}, payload[i:][:maxCopy]) == nil }, y.iface)
		drive(t, func() bool { return len(y.payloads) == i+2 }, y.iface)
		assert.True(t, bytes.Equal(payload[i:][:maxCopy], y.payloads[i+1]))
	}
	for _, size := range []int{maxCopy, maxCopy, maxCopy, len(payload)} {
		cursor, sent := datatype.Contiguous(payload[:size]), 0
		y.payloads = nil
		drive(t, func() bool {
			if sent < size {
				sent, _ = x.StreamFrom(0, uct.Header{}, &cursor, size, sent)
			}
			return len(y.payloads) == 1
		}, y.iface)
		assert.True(t, bytes.Equal(payload[:size], y.payloads[0]))
	}

	// Blocks come back when a receiver dies, whether or not this side had closed first.
	sender.bulk.users[0].Close()
	require.Empty(t, sender.bulk.free)
	for _, y := range stopped {
		require.NoError(t, y.iface.Close())
	}
	drive(t, func() bool { return len(sender.bulk.free) == bulkBlocks }, sender)
	assert.Len(t, sender.bulk.users, 1)
}

func TestOnlyASleeperIsRungAndOnlyOnce(t *testing.T) {
	x, y := joinTwo(t)
	signals := func() int {
		for range 3 {
			require.NoError(t, x.Send(0, uct.Header{}, nil))
		}
		n, _ := unix.Read(y.path.(*socketPath).fd, make([]byte, 8))
		y.iface.Progress()
		return max(n, 0)
	}
	assert.Zero(t, signals())
	require.True(t, y.iface.Arm())
	assert.Equal(t, 1, signals())
	require.True(t, y.iface.Arm())
	y.iface.Progress()
	assert.Zero(t, signals())
}

func TestPeersMemoryMustBeSealedAtItsSize(t *testing.T) {
	unsealed, err := unix.MemfdCreate("test", unix.MFD_CLOEXEC)
	require.NoError(t, err)
	defer unix.Close(unsealed)
	require.NoError(t, unix.Ftruncate(unsealed, bulkSize))
	_, err = mapMemory(unsealed, bulkSize, unix.PROT_READ)
	require.ErrorContains(t, err, "not sealed")

	sealed := openWorker(t, 1).bulkFD
	require.Error(t, unix.Ftruncate(sealed, 0))
	_, err = mapMemory(sealed, 2*bulkSize, unix.PROT_READ)
	require.ErrorContains(t, err, "bytes, not")
}

func TestReachSaysWhyAPeerIsElsewhere(t *testing.T) {
	f := openWorker(t, 1)
	f.address.host.Boot, f.address.host.Network = 1, 1
	far := f.address
	far.host.Network++
	require.ErrorContains(t, f.Reach(2, far.encode()), "another network namespace")
	far.host.Boot++
	require.ErrorContains(t, f.Reach(2, far.encode()), "another host")
}

func FuzzAddressAndSegmentKey(f *testing.F) {
	f.Add(address{name: 1}.encode())
	f.Add(segmentKey{id: 1, size: 1}.encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		if a, err := decodeAddress(b); err == nil {
			require.Equal(t, b, a.encode())
		}
		if k, err := decodeSegmentKey(b); err == nil {
			require.Equal(t, b, k.encode())
			require.Positive(t, k.size)
		}
	})
}

// FuzzRing puts any bytes in the ring, with stamps that make the reader believe them.
func FuzzRing(f *testing.F) {
	record := func(k kind, length int, a, b, payload uint64) []byte {
		var r []byte
		for _, word := range []uint64{uint64(newControl(0, k, 0, length)), a, b, 0, 0, payload, 0, 0} {
			r = binary.LittleEndian.AppendUint64(r, word)
		}
		return r
	}
	f.Add(uint16(0), append(record(kindBegin, 8, 0, 0, 5000), record(kindBlockPiece, 4, 0, 0, 5000<<16|3)...))
	f.Add(uint16(ringLines-1), record(kindMessage, maxInline, 0, 0, 0))
	f.Fuzz(func(t *testing.T, start uint16, b []byte) {
		x, y := joinTwo(t)
		y.in.tail, y.in.returned = uint64(start), uint64(start)
		y.iface.polls[0] = y.nextPoll()
		for i := 0; i < ringLines && len(b) >= lineSize; i, b = i+1, b[lineSize:] {
			position := uint64(start) + uint64(i)
			target := (*[lineSize]byte)(unsafe.Pointer(x.out.lines.at(position)))
			*target = [lineSize]byte(b)
			binary.LittleEndian.PutUint32(target[:], stampFor(position))
		}
		drive(t, func() bool { return y.iface.Progress() == 0 })
		if y.err != nil {
			require.ErrorIs(t, y.err, errCorrupt)
		}
	})
}
