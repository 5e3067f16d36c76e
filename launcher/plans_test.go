package launcher

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGossipIsRestrictedAsTheRanksAre(t *testing.T) {
	t.Setenv("GORUN_IFACE", "inherited0")
	t.Setenv("GORUN_PORTS", "1-2")
	job := Job{Programs: []Program{{Ranks: 1, Args: []string{"x"}}}}
	allowed := func() string {
		watch := job.plans(layout{hostOf: []int{0}}, "secret")[0].Watch
		return fmt.Sprint(watch.Devices, watch.Ports)
	}
	assert.Equal(t, "[inherited0] {1 2}", allowed())

	job.Programs[0].Env = []string{"GORUN_IFACE=overridden0", "GORUN_PORTS=3-4", "GORUN_IFACE=x0,x1"}
	assert.Equal(t, "[x0 x1] {3 4}", allowed())

	job.Interfaces, job.Ports.Low, job.Ports.High = []string{"flag0"}, 5, 6
	assert.Equal(t, "[flag0] {5 6}", allowed())
}
