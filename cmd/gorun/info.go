package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/gorun-mpi/gorun/internal/cmdline"
	"github.com/gorun-mpi/gorun/transport/uct"
)

const noRDMA = `unavailable: this gorun was built without the tag rdma. To use RDMA, install
      rdma-core's headers (libibverbs-dev and librdmacm-dev), and build your program with
      "go build -tags rdma". A gorun that is built so lists the devices here.`

// printInfo describes each transport as a worker on this host would find it.
func printInfo(out io.Writer, transports []uct.Transport) {
	fmt.Fprint(out, cmdline.Version())
	for _, transport := range transports {
		lines, err := describeTransport(transport)
		if err != nil {
			lines = append(lines, "unavailable: "+strings.TrimPrefix(err.Error(), transport.Name()+": "))
		}
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintf(table, "\n%-6s%s\n", transport.Name(), strings.Join(lines, "\n      "))
		_ = table.Flush()
	}
	if !slices.ContainsFunc(transports, func(t uct.Transport) bool { return t.Name() == "rdma" }) {
		fmt.Fprintf(out, "\n%-6s%s\n", "rdma", noRDMA)
	}
}

func describeTransport(transport uct.Transport) (lines []string, err error) {
	devices, err := transport.Devices()
	if err != nil {
		return nil, err
	}
	for _, d := range devices {
		lines = append(lines, fmt.Sprintf("device %s\t%s", d.Name, d.Detail))
	}
	bell, err := uct.NewBell()
	if err != nil {
		return lines, err
	}
	defer bell.Close()
	// Limits are the same on loopback, and a look should open no port to the network.
	config := uct.Config{Worker: 1, Key: []byte(rand.Text()), LoopbackOnly: true, Bell: bell}
	iface, err := transport.Open(config)
	if err != nil {
		return lines, err
	}
	defer iface.Close()
	a := iface.Attributes()

	var ways []string
	if a.ConnectsToInterface {
		ways = append(ways, "to an interface")
	}
	if _, pairs := iface.(uct.Pairer); pairs {
		ways = append(ways, "endpoint to endpoint")
	}
	remote := "by active messages"
	if _, shares := iface.(uct.Sharer); shares {
		remote = "by loads and stores"
	}
	encrypt := "used"
	config.Encrypt = true
	if encrypted, err := transport.Open(config); errors.Is(err, uct.ErrCannotEncrypt) {
		encrypt = "not used: it cannot encrypt"
	} else if err != nil {
		encrypt = "not used: " + err.Error()
	} else {
		_ = encrypted.Close()
	}
	return append(lines,
		fmt.Sprintf("messages\tshort to %d bytes, copied to %d, streamed at any length", a.MaxShort, a.MaxCopy),
		fmt.Sprintf("estimates\t%v and %.1f GB/s on this host", a.Latency, a.Bandwidth/1e9),
		"connects\t"+strings.Join(ways, ", or "),
		"remote memory\t"+remote,
		"with -encrypt\t"+encrypt,
	), nil
}
