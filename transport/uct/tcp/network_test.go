package tcp

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

func TestAFullPortRangeIsAClearError(t *testing.T) {
	port := int(openWorker(t, uct.Config{LoopbackOnly: true}).address.site.Port)
	_, err := tryOpen(t, uct.Config{LoopbackOnly: true, Ports: uct.PortRange{Low: port, High: port}})
	require.ErrorIs(t, err, uct.ErrConfig)
	assert.ErrorContains(t, err, "is in use")
}

func TestWorkersConnectWithinAnAllowedBlock(t *testing.T) {
	var near, far side
	config := uct.Config{Worker: 1, Devices: []string{"127.0.0.0/8"}, Accept: func(uct.Peer, uct.Endpoint) uct.Receiver { return &far }}
	a := openWorker(t, config)
	config.Worker = 2
	b := openWorker(t, config)
	require.Len(t, b.address.site.IPs, 1)
	_, err := a.Connect(uct.Peer{Worker: 2}, b.Address(), &near)
	require.NoError(t, err)
	drive(t, func() bool { return b.connected == 1 || near.err != nil }, a, b)
	assert.NoError(t, near.err)
}
