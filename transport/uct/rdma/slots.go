//go:build rdma && linux

package rdma

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/transport/uct/internal/verbs"
)

// A block is registered memory outside Go's heap, cut into slots.
type block struct {
	memory []byte
	region *verbs.Region
}

func newBlock(device *verbs.Device, slots int) (*block, error) {
	memory, err := unix.Mmap(-1, 0, slots*slotSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("mmap: %w", err)
	}
	region, err := device.Register(memory, verbs.LocalWrite)
	if err != nil {
		_ = unix.Munmap(memory)
		return nil, err
	}
	return &block{memory, region}, nil
}

func (b *block) bytes(slot int) []byte { return b.memory[slot*slotSize:][:slotSize:slotSize] }

func (b *block) close() {
	b.region.Close()
	_ = unix.Munmap(b.memory)
}

// A slot holds one frame on its way out, or the data of one access.
type slot struct {
	bytes   []byte
	address uint64
	key     uint32
}

// A slotPool grows on demand, so that a stopped peer that holds slots holds up no other.
type slotPool struct {
	device *verbs.Device
	blocks []*block
	free   []*slot
	// growFailed says that growing failed. It is not tried again until the next tick.
	growFailed bool
}

func (p *slotPool) grow() error {
	const slots = 64
	b, err := newBlock(p.device, slots)
	if p.growFailed = err != nil; p.growFailed {
		return err
	}
	p.blocks = append(p.blocks, b)
	for i := range slots {
		p.free = append(p.free, &slot{b.bytes(i), b.region.Address + uint64(i*slotSize), b.region.LocalKey})
	}
	return nil
}

// take returns nil if there is no slot now.
func (p *slotPool) take() *slot {
	if len(p.free) == 0 && (p.growFailed || p.grow() != nil) {
		return nil
	}
	s := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return s
}

// release empties a place that may hold a slot.
func (p *slotPool) release(place **slot) {
	if *place != nil {
		p.free, *place = append(p.free, *place), nil
	}
}

func (p *slotPool) close() {
	for _, b := range p.blocks {
		b.close()
	}
}
