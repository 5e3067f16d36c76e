// Package ucttest checks a transport against the contract of package uct:
//
//	func TestContract(t *testing.T) { ucttest.Run(t, mine.Transport{}) }
//
// The suite opens interfaces within the process, on loopback. It assumes only
// what uct promises, and keeps driving both sides, so it suits transports that
// acknowledge and retransmit too. It takes no timings.
package ucttest

import (
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A check is one promise. Its function's name says which.
type check func(w *world)

var (
	interfaceChecks = []check{
		devicesAndAttributesAreSane, junkAddressesAreRefused, idleInterfaceCanSleep, closeMayBeRepeated,
		segmentsAreShared, segmentsOutliveTheirInterface, segmentsNeedTheKey,
	}
	// These run for each way to connect.
	messageChecks = []check{
		everySizeArrivesInOrder, streamResumesFromAnotherCopy, receiverChoosesEveryBuffer,
		backPressureLosesNothing, progressPushesOutWhatWasHeld, linksAreIndependent, onePeerHasOneEndpoint,
		callbacksMaySend, callbacksMayClose, closedEndpointRefusesSends, messagesAllocateNothing,
		packedMessagesArriveInOrder, unpackerMayTakeAnyPiece,
	}
	// These also need two workers.
	peerChecks = []check{
		flushedMessagesPrecedeFailure, closedInterfaceFailsItsPeers, sendingToADeadPeerEnds,
		peerMayConnectAgain, wrongKeyDeliversNothing, deadInterfaceFailsTheConnection, noPeerIsStarved,
		noWakeUpIsLost, roomWakesASender, connectionAndFailureWakeASleeper,
	}
	connectChecks = []check{
		acceptNamesThePeer, acceptMayRefuse, nilAcceptRefuses, crossedConnectsShareOneConnection,
		connectTakesAWaitingConnection, abandonedConnectsLeaveNoTrace, wrongWorkerIsNotConnected,
	}
	pairChecks = []check{pairingWaitsForBothSides, pairingWithAClosedEndpointFails, pairRefusesJunk}
)

// Run checks the whole contract, and that nothing leaks. No other test may run meanwhile.
func Run(t *testing.T, transport uct.Transport) { suite{transport: transport}.runAll(t) }

// RunEncrypted is Run with [uct.Config.Encrypt]. It allows the allocations that package tls makes for each record.
func RunEncrypted(t *testing.T, transport uct.Transport) {
	suite{transport: transport, encrypted: true}.runAll(t)
}

func (s suite) runAll(t *testing.T) {
	goroutines, descriptors := goleak.IgnoreCurrent(), leak.Descriptors()
	s = s.probe(t)
	s.run(t, interfaceChecks)
	if s.connects {
		t.Run("Connect", func(t *testing.T) { s.runStyle(t, connectChecks) })
	}
	if s.pairs && (!s.encrypted || !s.connects) { // one way to connect is enough to try the encryption
		s.pairing = true
		t.Run("Pair", func(t *testing.T) { s.runStyle(t, pairChecks) })
	}
	for deadline := time.Now().Add(patience); leak.Descriptors() > descriptors; time.Sleep(time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "descriptors were left open")
	}
	goleak.VerifyNone(t, goroutines)
}

// A suite is a transport, and what it can do.
type suite struct {
	transport uct.Transport
	encrypted bool
	connects  bool // to an interface
	pairs     bool // endpoint to endpoint
	loopsBack bool // it reaches its own worker alone
	pairing   bool // the way that checks connect now
}

func (s suite) probe(t *testing.T) suite {
	w := &world{T: t, suite: s}
	defer w.close()
	a, b := w.open(), w.open()
	s.connects = a.Attributes().ConnectsToInterface
	_, s.pairs = a.Interface.(uct.Pairer)
	require.True(t, s.connects || s.pairs, "the interface has no way to connect")
	if err := a.Reach(b.id, b.Address()); err != nil {
		require.NoError(t, a.Reach(a.id, a.Address()), "the interface reaches neither its own worker nor another: %v", err)
		s.loopsBack = true
	}
	return s
}

func (s suite) runStyle(t *testing.T, own []check) {
	s.run(t, messageChecks)
	if !s.loopsBack {
		s.run(t, peerChecks)
		s.run(t, own)
	}
}

func (s suite) run(t *testing.T, checks []check) {
	for _, c := range checks {
		name := runtime.FuncForPC(reflect.ValueOf(c).Pointer()).Name()
		t.Run(name[strings.LastIndexByte(name, '.')+1:], func(t *testing.T) {
			w := &world{T: t, suite: s}
			defer w.close()
			c(w)
		})
	}
}
