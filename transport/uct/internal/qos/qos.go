// Package qos reads the marks by which an RDMA fabric tells a job's packets from others.
//
// They belong to the site and not to a program, so they come from the environment,
// where a site that runs UCX may have put them already.
package qos

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// Marks are zero unless they were asked for.
type Marks struct {
	// TrafficClass is the whole byte of the routing header. On RoCE v2 that is 4 × DSCP + ECN.
	TrafficClass uint8
	// ServiceLevel is InfiniBand's, or on RoCE the Ethernet priority.
	ServiceLevel uint8
}

// Read returns the marks for a port. An error wraps [uct.ErrConfig].
func Read(ethernet bool) (m Marks, err error) {
	highestLevel := uint8(15)
	if ethernet {
		highestLevel = 7
	}
	if m.TrafficClass, err = read("GORUN_RDMA_TRAFFIC_CLASS", "UCX_IB_TRAFFIC_CLASS", 255); err == nil {
		m.ServiceLevel, err = read("GORUN_RDMA_SERVICE_LEVEL", "UCX_IB_SL", highestLevel)
	}
	return m, err
}

func read(name, fallback string, highest uint8) (uint8, error) {
	if os.Getenv(name) == "" {
		name = fallback
	}
	text := os.Getenv(name)
	if text == "" || strings.EqualFold(text, "auto") {
		return 0, nil
	}
	value, err := strconv.ParseUint(text, 10, 8)
	if err != nil || value > uint64(highest) {
		return 0, fmt.Errorf("%w: %s=%q: want a number from 0 to %d", uct.ErrConfig, name, text, highest)
	}
	return uint8(value), nil
}
