package bootstrap

import (
	"errors"
	"fmt"
	"time"

	"github.com/gorun-mpi/gorun/internal/control"
)

// A Welcome is what an agent, or the root coordinator, tells each rank that joins.
// It travels by [control.EncodeFixed].
type Welcome struct {
	// ID is that of a Newcomer. Any other process has its rank.
	ID       uint32
	Newcomer bool
	// OneHost is for [Self].
	OneHost bool
	// Program is for [Self].
	Program uint32
	// Host is the number of the rank's host.
	Host uint32
	// LocalRank is the rank's number on its host, which has started with LocalRanks.
	LocalRank, LocalRanks uint32
	Cores                 Cores
	Mode
	// Timeout is for [Self].
	Timeout time.Duration
}

// A Mode is how the user asked gorun to run a job.
type Mode struct{ Survive, Profile, Trace bool }

// Message returns the message that carries w.
func (w Welcome) Message() control.Message {
	return control.Message{Kind: control.Welcome, Data: control.EncodeFixed(w)}
}

func decodeWelcome(data []byte) (Welcome, bool) {
	w, ok := control.DecodeFixed[Welcome](data)
	return w, ok && w.Cores <= Throttled && (w.LocalRank < w.LocalRanks || w.Newcomer)
}

// awaitWelcome reads the first message of a rank's stream. The two texts are for its errors.
func awaitWelcome(conn *control.Conn, hungUp, malformed string) (Welcome, error) {
	m, err := conn.Receive()
	if err != nil {
		return Welcome{}, fmt.Errorf("%s: %w", hungUp, err)
	}
	if m.Kind == control.Refused || m.Kind == control.Ended {
		return Welcome{}, errors.New(string(m.Data))
	}
	w, ok := decodeWelcome(m.Data)
	if m.Kind != control.Welcome || !ok {
		return Welcome{}, errors.New(malformed)
	}
	return w, nil
}
