//go:build !portable

package shm

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/ucttest"
)

func newHostFile(t *testing.T) *os.File {
	fd, err := unix.MemfdCreate("test", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	require.NoError(t, err)
	file := os.NewFile(uintptr(fd), "test")
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func openIn(t *testing.T, file *os.File, index, workers int) *iface {
	return openWith(t, uct.Config{Worker: uct.WorkerID(rand.Uint64() | 1), Patient: true, HostMemory: uct.HostMemory{File: file, Index: index, Workers: workers}})
}

func openHost(t *testing.T, workers int) (all []*iface) {
	file := newHostFile(t)
	for index := range workers {
		all = append(all, openIn(t, file, index, workers))
		require.NotNil(t, all[index].host)
	}
	return all
}

// onOneHost gives each worker a place in one segment, unless it has another key than the first.
type onOneHost struct {
	Transport
	t      *testing.T
	memory uct.HostMemory
	key    []byte
}

func (h *onOneHost) Open(config uct.Config) (uct.Interface, error) {
	if h.key == nil {
		h.key = config.Key
	}
	if !bytes.Equal(h.key, config.Key) {
		return h.Transport.Open(config)
	}
	config.Patient, config.HostMemory = true, h.memory
	h.memory.Index++
	f, err := h.Transport.Open(config)
	if err == nil {
		assert.NotNil(h.t, f.(*iface).host)
	}
	return f, err
}

func TestContractInAHostsSegment(t *testing.T) {
	ucttest.Run(t, &onOneHost{t: t, memory: uct.HostMemory{File: newHostFile(t), Workers: 130}})
}

// sendUntilInRing leaves y having received all.
func sendUntilInRing(t *testing.T, x, y *side) {
	for x.out.next != nil {
		require.NoError(t, x.Send(0, uct.Header{}, nil))
	}
	for y.iface.Progress() > 0 {
		continue
	}
	y.payloads = nil
}

func isRung(f *iface) bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(f.host.doorbell), Events: unix.POLLIN}}, 0)
	return n > 0
}

func TestFirstMessagesOfEveryPairTakeNoDescriptorAndNoRing(t *testing.T) {
	const workers = 20
	file := newHostFile(t)
	var all []*iface
	for index := range workers {
		all = append(all, openIn(t, file, index, workers))
	}
	defer exhaustDescriptors(t)()
	sides := map[[2]int]*side{}
	for i, from := range all {
		for j, to := range all {
			if i != j {
				s := connect(t, from, to)
				sides[[2]int{i, j}] = s
				require.True(t, s.OpenNow())
				require.NoError(t, s.Send(0, uct.Header{}, []byte{byte(i), byte(j)}))
			}
		}
	}
	for _, f := range all {
		f.Progress()
		assert.Empty(t, f.polls)
	}
	for pair, s := range sides {
		assert.Equal(t, [][]byte{{byte(pair[1]), byte(pair[0])}}, s.payloads)
	}
	var stat unix.Stat_t
	require.NoError(t, unix.Fstat(int(file.Fd()), &stat))
	assert.LessOrEqual(t, int(stat.Blocks)*512, all[0].host.rings, "bytes that have a page")
}

func exhaustDescriptors(t *testing.T) (relieve func()) {
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	return func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }
}

func TestPollLooksAtFewRingsAndForgetsTheIdle(t *testing.T) {
	all := openHost(t, 2*maxPolled)
	hub := all[0]
	var far, near []*side
	for _, f := range all[1:] {
		x, y := join(t, f, hub)
		sendUntilInRing(t, x, y)
		far, near = append(far, x), append(near, y)
	}
	hub.sweep()
	hub.swept = time.Now().Add(time.Hour)
	for round := range 3 {
		for _, x := range far {
			require.NoError(t, x.Send(0, uct.Header{}, nil))
		}
		hub.Progress()
		assert.Len(t, hub.polls, maxPolled)
		for _, y := range near {
			require.Len(t, y.payloads, round+1)
		}
	}
	hub.swept = time.Time{}
	for range clockEvery + 1 {
		hub.Progress()
	}
	assert.Empty(t, hub.polls)
}

func TestRecordThatCameJustBeforeItsRingWasDemotedIsNotMissed(t *testing.T) {
	all := openHost(t, 2)
	x, y := join(t, all[0], all[1])
	sendUntilInRing(t, x, y)
	for len(y.iface.polls) == 0 {
		require.NoError(t, x.Send(0, uct.Header{}, nil))
		y.iface.Progress()
	}
	y.payloads = nil
	require.NoError(t, x.Send(0, uct.Header{}, nil))
	require.Zero(t, y.iface.news.Load(), "a ring that is polled needs no news")
	assert.False(t, y.iface.Arm())
	require.Empty(t, y.iface.polls)
	y.iface.Progress()
	assert.Len(t, y.payloads, 1)
}

func TestSenderThatStopsAtAnyStepOfAnAlertKeepsNoOtherFromWaking(t *testing.T) {
	for steps := range 3 {
		all := openHost(t, 3)
		stopped, sleeper := all[0].host, all[2]
		x, y := join(t, all[1], sleeper)
		drive(t, sleeper.Arm, sleeper)
		for _, step := range []func(){
			func() { stopped.bits(2, 0).Or(1) },
			func() { stopped.newsFlags(2).raised.Store(1) },
		}[:steps] {
			step()
		}
		require.False(t, isRung(sleeper))
		require.NoError(t, x.Send(0, uct.Header{}, nil))
		assert.True(t, isRung(sleeper))
		sleeper.Progress()
		assert.Len(t, y.payloads, 1)
	}
}

func TestOnlyASleepingNeighbourIsRungAndOnlyOnce(t *testing.T) {
	all := openHost(t, 2)
	x, y := join(t, all[0], all[1])
	drive(t, func() bool { return y.iface.Progress() == 0 && !isRung(y.iface) }, y.iface)
	rings := func() (count int) {
		for range 10 {
			require.NoError(t, x.Send(0, uct.Header{}, nil))
		}
		for ; isRung(y.iface); count++ {
			y.iface.host.doorbell.readSocket()
		}
		y.iface.Progress()
		return count
	}
	for range 2 { // in the starter, and in the ring
		assert.Zero(t, rings())
		require.True(t, y.iface.Arm())
		assert.Equal(t, 1, rings())
	}
}

func TestSleepersAreWokenThoughUnreadRingsFillTheSendersBuffer(t *testing.T) {
	for _, hasDescriptors := range []bool{true, false} {
		all := openHost(t, 24)
		sender, last := all[0], all[len(all)-1]
		require.NoError(t, unix.SetsockoptInt(int(sender.host.doorbell), unix.SOL_SOCKET, unix.SO_SNDBUF, 0))
		relieve := func() {}
		if !hasDescriptors {
			relieve = exhaustDescriptors(t)
		}
		for _, f := range all[1:] {
			require.True(t, f.Arm())
			require.True(t, connect(t, sender, f).OpenNow())
		}
		if !hasDescriptors {
			sender.Progress()
			assert.False(t, sender.Arm(), "it owes a ring")
			relieve()
			assert.False(t, isRung(last))
			sender.Progress()
		}
		for _, f := range all[1:] {
			assert.True(t, isRung(f))
		}
	}
}

func TestBlocksComeBackOnlyOnceTheirReceiverHasClosedOrDied(t *testing.T) {
	for name, end := range map[string]func(y *side){
		"closed":           func(y *side) { y.Close() },
		"interface closed": func(y *side) { _ = y.iface.Close() },
		"died": func(y *side) { // which leaves nothing in the segment
			y.iface.sockets.Remove(int(y.iface.host.doorbell))
			y.iface.host.doorbell.close()
			y.iface.host.doorbell = noDoorbell
		},
	} {
		t.Run(name, func(t *testing.T) {
			all := openHost(t, 2)
			x, y := join(t, all[0], all[1])
			_, err := x.Stream(0, uct.Header{}, make([]byte, bulkSize), 0)
			require.Equal(t, uct.ErrBusy, err)
			x.Close()
			h := x.iface.host
			x.iface.sweep()
			require.Len(t, h.bulk.free, bulkBlocks-maxHeldBlocks)
			end(y)
			x.iface.sweep()
			assert.Len(t, h.bulk.free, bulkBlocks)
			assert.Empty(t, h.bulk.users)
		})
	}
}

func TestWorkerWithNoPlaceInTheSegmentConnectsByASocket(t *testing.T) {
	file := newHostFile(t)
	a, b := openIn(t, file, 0, 3), openIn(t, file, 1, 3)
	for name, other := range map[string]*iface{
		"no memory":      openWorker(t, 2),
		"another memory": openIn(t, newHostFile(t), 1, 3),
		"a taken place":  openIn(t, file, 1, 3),
		"another size":   openIn(t, file, 2, 4),
		"no such place":  openIn(t, file, 3, 3),
	} {
		x, y := join(t, a, other)
		require.IsType(t, &socketPath{}, x.path, name)
		payload := bytes.Repeat([]byte(name), 500)
		require.NoError(t, x.Send(0, uct.Header{}, payload))
		require.NoError(t, y.Send(0, uct.Header{}, payload))
		drive(t, func() bool { return len(x.payloads)+len(y.payloads) == 2 }, a, other)
		assert.Equal(t, [][]byte{payload, payload}, append(x.payloads, y.payloads...))
	}
	x, _ := join(t, a, b)
	assert.IsType(t, &neighbour{}, x.path)
}

func TestWorkersOfOneProcessMapTheSegmentOnceUntilTheLastCloses(t *testing.T) {
	mappings := func() int {
		maps, err := os.ReadFile("/proc/self/maps")
		require.NoError(t, err)
		return bytes.Count(maps, []byte("/memfd:test "))
	}
	all := openHost(t, 3)
	for _, f := range all {
		assert.Equal(t, 1, mappings())
		require.NoError(t, f.Close())
	}
	assert.Zero(t, mappings())
}

func TestPeerThatClosesBeforeItLooksFailsTheConnection(t *testing.T) {
	all := openHost(t, 2)
	x := connect(t, all[0], all[1])
	require.True(t, x.OpenNow())
	drive(t, all[0].Arm, all[0])
	require.NoError(t, all[1].Close())
	assert.True(t, isRung(all[0]))
	all[0].Progress()
	assert.ErrorIs(t, x.err, uct.ErrClosed)
}

// A numbered is a side whose messages say which connection they are of, and count up.
type numbered struct {
	side
	t              *testing.T
	id, peer       uint32
	sent, received uint32
}

func (s *numbered) Deliver(_ uct.MessageID, _ uct.Header, payload []byte) {
	if s.received == 0 {
		s.peer = binary.LittleEndian.Uint32(payload)
	}
	require.Equal(s.t, [2]uint32{s.peer, s.received}, [2]uint32{binary.LittleEndian.Uint32(payload), binary.LittleEndian.Uint32(payload[4:])})
	s.received++
}

func TestConnectionsThatComeAndGoNeverMixTheirMessages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	all := openHost(t, 2)
	var current [2]*numbered
	var made []*numbered
	fresh := func(i int) *numbered {
		current[i] = &numbered{t: t, id: uint32(len(made))}
		made = append(made, current[i])
		return current[i]
	}
	for i, f := range all {
		f.config.Accept = func(_ uct.Peer, e uct.Endpoint) uct.Receiver {
			if random.IntN(4) == 0 {
				return nil
			}
			fresh(i).endpoint = e.(*endpoint)
			return current[i]
		}
	}
	for range 20_000 {
		i := random.IntN(2)
		switch f, s, step := all[i], current[i], random.IntN(20); {
		case step < 6:
			f.Progress()
		case step == 6:
			f.Arm()
		case s == nil || s.state == closed:
			s = fresh(i)
			e, err := f.Connect(uct.Peer{Worker: all[1-i].config.Worker}, all[1-i].Address(), s)
			require.NoError(t, err)
			s.endpoint = e.(*endpoint)
			_ = step%2 == 0 && s.OpenNow()
		case step == 7:
			s.Close()
		default:
			payload := make([]byte, 8+random.IntN(1<<random.IntN(13)))
			binary.LittleEndian.PutUint64(payload, uint64(s.id)|uint64(s.sent)<<32)
			if s.Send(0, uct.Header{}, payload) == nil {
				s.sent++
			}
		}
	}
	heard := map[uint32]bool{}
	for _, s := range made {
		if s.received > 0 {
			require.False(t, heard[s.peer], "two endpoints heard one")
			heard[s.peer] = true
		}
		if s.err != nil {
			require.ErrorIs(t, s.err, uct.ErrClosed)
			require.True(t, s.received == 0 || s.received == made[s.peer].sent, "all that was sent precedes the failure")
		}
	}
	assert.Greater(t, len(heard), 100)
}
