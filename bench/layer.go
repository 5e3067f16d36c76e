package main

import (
	"context"
	"crypto/rand"
	"os"
	"strconv"
	"strings"

	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A layer is the pair's connection through one of the three packages. What that package lacks is zero.
type layer struct {
	transport string // if the package tells
	tagged    func(tag int32, inbox []byte) messenger
	active    messenger
	memory    memory
	counter   uint64 // what rank 0 has added to the memory's counter
	// progress is set for a layer that makes none by itself.
	progress func()
	close    func()
}

func (b *bench) openLayer(name string) (layer, error) {
	switch name {
	case "uct":
		return b.openUCT()
	case "ucp":
		return b.openUCP()
	}
	return b.openMPI()
}

// barrier keeps the layer going, since the peer may need its help to get there.
func (l *layer) barrier(ctx context.Context, comm *mpi.Comm) error {
	if l.progress == nil {
		return comm.Barrier(ctx)
	}
	for request := comm.Ibarrier(); ctx.Err() == nil; l.progress() {
		if _, done, err := request.Test(); done || err != nil {
			return err
		}
	}
	return ctx.Err()
}

// swap sends mine to the other rank of the pair, and returns the other's.
func (b *bench) swap(mine []byte) ([]byte, error) {
	both := make([][]byte, 2)
	err := mpi.Allgatherv(b.ctx, b.pair, mine, both)
	return both[1-b.pair.Rank()], err
}

// networkConfig gives a layer below mpi a key of its own, and the settings of gorun's flags, which Init has checked.
func (b *bench) networkConfig() (uct.Config, error) {
	config := uct.Config{
		Key: []byte(rand.Text()), LoopbackOnly: b.oneHost, Patient: true,
		Devices: setting("GORUN_IFACE", ", "),
	}
	if ends := setting("GORUN_PORTS", "- "); len(ends) > 0 {
		config.Ports.Low, _ = strconv.Atoi(ends[0])
		config.Ports.High, _ = strconv.Atoi(ends[len(ends)-1])
	}
	config.Encrypt, _ = strconv.ParseBool(os.Getenv("GORUN_ENCRYPT"))
	return config, mpi.Bcast(b.ctx, b.pair, config.Key, 0)
}

func allowedTransports() []string { return setting("GORUN_TRANSPORTS", ", ") }

func setting(variable, separators string) []string {
	return strings.FieldsFunc(os.Getenv(variable), func(r rune) bool { return strings.ContainsRune(separators, r) })
}

// An activeMessenger gathers what a handler is given. The channel passes it between handler and receiver.
type activeMessenger struct {
	sendOne func(payload []byte) error
	ctx     context.Context
	data    []byte
	filled  int
	arrived chan struct{}
}

func (b *bench) newActiveMessenger() *activeMessenger {
	return &activeMessenger{ctx: b.ctx, data: make([]byte, b.maxInFlight()), arrived: make(chan struct{}, maxWindow)}
}

func (m *activeMessenger) send(data []byte, count int) (err error) {
	for i := 0; i < count && err == nil; i++ {
		err = m.sendOne(part(data, i, count))
	}
	return err
}

func (m *activeMessenger) handle(payload []byte) {
	m.filled += copy(m.data[m.filled:], payload)
	m.arrived <- struct{}{}
}

func (m *activeMessenger) receive(size, count int) ([]byte, error) {
	for range count {
		select {
		case <-m.arrived:
		case <-m.ctx.Done():
			return nil, m.ctx.Err()
		}
	}
	filled := m.filled
	m.filled = 0
	return m.data[:filled], checkNumber(filled, size*count)
}

// part is message i of the count in data.
func part(data []byte, i, count int) []byte {
	size := len(data) / count
	return data[i*size : (i+1)*size]
}
