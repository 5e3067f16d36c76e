//go:build rdma && linux

package rdma

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// Transport reaches other workers over InfiniBand or RoCE v2.
type Transport struct{}

// Name returns "rdma".
func (Transport) Name() string { return "rdma" }

// Devices lists the active ports, the one that Open would choose first.
func (Transport) Devices() ([]uct.Device, error) {
	ports, err := findPorts()
	if err != nil {
		return nil, explain(err)
	}
	var devices []uct.Device
	for i, p := range ports {
		if !slices.ContainsFunc(ports[:i], func(q port) bool { return q.Device == p.Device && q.Number == p.Number }) {
			devices = append(devices, uct.Device{Name: p.Device, Detail: p.String()})
		}
	}
	return devices, nil
}

// Open makes an interface on the fastest port that config allows. It locks about 3 MiB.
func (Transport) Open(config uct.Config) (uct.Interface, error) {
	switch {
	case config.Encrypt:
		return nil, fmt.Errorf("rdma: %w", uct.ErrCannotEncrypt)
	case config.Worker == 0 || config.Bell == nil:
		return nil, errors.New("rdma: the configuration needs a worker and a bell")
	}
	f := &iface{config: config, byPeer: map[uct.Peer]*endpoint{}, byQP: map[uint32]*endpoint{}, senders: map[uint32]sender{}}
	if err := f.open(); err != nil {
		f.release()
		return nil, explain(err)
	}
	return f, nil
}
