package main

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/all"
)

func TestInfoListsEveryTransportWithItsDevicesAndLimits(t *testing.T) {
	said, err := exec.Command(gorunPath, "info").Output()
	require.NoError(t, err)
	for _, name := range append(all.Names(), "rdma") {
		assert.Regexp(t, `\n`+name+` +(device|unavailable: )`, string(said))
	}
	assert.Regexp(t, `\ntcp (.+\n)*.*127\.0\.0\.1/8(.*\n )+.*copied to 32768`, string(said))
}

type missingTransport struct{ uct.Transport }

func (missingTransport) Name() string { return "gone" }

func (missingTransport) Devices() ([]uct.Device, error) {
	return nil, errors.New("gone: no card is fitted")
}

func TestInfoSaysWhyATransportIsUnavailable(t *testing.T) {
	var said strings.Builder
	printInfo(&said, []uct.Transport{missingTransport{}})
	assert.Contains(t, said.String(), "\ngone  unavailable: no card is fitted\n")
	assert.Contains(t, said.String(), "go build -tags rdma")
}
