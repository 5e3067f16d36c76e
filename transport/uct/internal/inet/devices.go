package inet

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A device is a network interface that is up, with its addresses.
type device struct {
	name      string
	mtu       int
	speed     int // in Mb/s, or 0
	noCarrier bool
	prefixes  []netip.Prefix // unmasked: an address and its subnet
}

// Devices lists the network interfaces that are up and have an address.
func Devices() ([]uct.Device, error) {
	found, err := findDevices()
	if err != nil {
		return nil, err
	}
	var devices []uct.Device
	for _, d := range found {
		var detail strings.Builder
		for _, prefix := range d.prefixes {
			fmt.Fprintf(&detail, "%s, ", prefix)
		}
		fmt.Fprintf(&detail, "MTU %d", d.mtu)
		if d.speed > 0 {
			fmt.Fprintf(&detail, ", %d Mb/s", d.speed)
		}
		if d.noCarrier {
			detail.WriteString(", no carrier")
		}
		devices = append(devices, uct.Device{Name: d.name, Detail: detail.String()})
	}
	return devices, nil
}

func findDevices() ([]device, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var devices []device
	for _, network := range interfaces {
		if network.Flags&net.FlagUp == 0 {
			continue
		}
		addresses, err := network.Addrs()
		if err != nil {
			return nil, err
		}
		d := device{name: network.Name, mtu: network.MTU, noCarrier: network.Flags&net.FlagRunning == 0}
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				d.prefixes = append(d.prefixes, prefix)
			}
		}
		// Beside another address, a link-local one adds nothing but guesses at its link.
		if slices.ContainsFunc(d.prefixes, func(p netip.Prefix) bool { return !needsZone(p.Addr()) }) {
			d.prefixes = slices.DeleteFunc(d.prefixes, func(p netip.Prefix) bool { return needsZone(p.Addr()) })
		}
		if len(d.prefixes) > 0 {
			d.speed = linkSpeed(d.name)
			devices = append(devices, d)
		}
	}
	if len(devices) == 0 {
		return nil, errors.New("no network interface is up with an address, not even loopback")
	}
	return devices, nil
}

// linkSpeed is 0 unless Linux and the device's driver both know it.
func linkSpeed(name string) int {
	text, _ := os.ReadFile("/sys/class/net/" + name + "/speed")
	speed, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return max(speed, 0)
}

// needsZone says that ip means nothing without the name of a link.
func needsZone(ip netip.Addr) bool { return ip.Is6() && ip.IsLinkLocalUnicast() }

// containerDevices begin the names that container and VM managers give their devices.
var containerDevices = []string{
	"docker", "br-", "veth", "virbr", "vnet", "vmnet", "vboxnet", "lxcbr", "lxdbr", "incusbr",
	"podman", "cni", "cali", "cilium", "flannel", "kube-", "nodelocaldns", "tunl",
}

// unlikely says that the device will hardly lead to another host. Such a device is tried last.
func (d device) unlikely() bool {
	return d.noCarrier || slices.ContainsFunc(containerDevices, func(start string) bool { return strings.HasPrefix(d.name, start) })
}
