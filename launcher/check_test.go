package launcher

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJobThatNoFlagsCouldDescribeIsRefused(t *testing.T) {
	valid := Job{Programs: []Program{{Ranks: 1, Args: []string{"x"}}}}
	require.NoError(t, valid.check())
	for want, spoil := range map[string]func(*Job){
		"-ports 9-1":   func(j *Job) { j.Ports.Low, j.Ports.High = 9, 1 },
		"-ports 0-80":  func(j *Job) { j.Ports.High = 80 },
		"-ports 80-0":  func(j *Job) { j.Ports.Low = 80 },
		"10.0.0.0/99":  func(j *Job) { j.Interfaces = []string{"10.0.0.0/99"} },
		"one is -1s":   func(j *Job) { j.Timeout = -time.Second },
		"no program":   func(j *Job) { j.Programs = nil },
		"has no name":  func(j *Job) { j.Programs = []Program{{Ranks: 1}} },
		"not NAME=VAL": func(j *Job) { j.Programs = []Program{{Ranks: 1, Args: []string{"x"}, Env: []string{"A"}}} },
	} {
		job := valid
		spoil(&job)
		assert.ErrorContains(t, job.check(), want)
	}
}

func TestMalformedSettingInAProgramsEnvironmentIsRefused(t *testing.T) {
	for _, entry := range []string{"GORUN_PORTS=9-1", "GORUN_IFACE=10.0.0.0/99", "GORUN_ENCRYPT=maybe", "GORUN_TRANSPORTS=pigeon"} {
		job := Job{Programs: []Program{{Ranks: 1, Args: []string{"x"}}, {Ranks: 1, Args: []string{"y"}, Env: []string{entry}}}}
		name, _, _ := strings.Cut(entry, "=")
		assert.ErrorContains(t, job.check(), name)
	}
}
