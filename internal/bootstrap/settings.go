package bootstrap

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/gorun-mpi/gorun/internal/allow"
)

// ReadSettings returns a Self with only the variables that stand for gorun's network flags.
func ReadSettings(getenv func(string) string) (s Self, err error) {
	s.Transports, s.Devices = SplitList(getenv(EnvTransports)), SplitList(getenv(EnvIface))
	if text := getenv(EnvEncrypt); text != "" {
		if s.Encrypt, err = strconv.ParseBool(text); err != nil {
			s.Encrypt = true // in doubt, the safe choice
			return s, fmt.Errorf("%s=%q: want 1 or 0", EnvEncrypt, text)
		}
	}
	if text := getenv(EnvIface); text != "" {
		if _, err = ParseInterfaces(text); err != nil {
			return s, fmt.Errorf("%s=%q: %w", EnvIface, text, err)
		}
	}
	if text := getenv(EnvPorts); text != "" {
		if s.Ports, err = ParsePorts(text); err != nil {
			return s, fmt.Errorf("%s=%q: %w", EnvPorts, text, err)
		}
	}
	return s, nil
}

// ParsePorts reads LOW-HIGH, or a single port.
func ParsePorts(text string) (ports struct{ Low, High int }, err error) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	low, lowErr := strconv.ParseUint(strings.TrimSpace(first), 10, 16)
	high, highErr := strconv.ParseUint(strings.TrimSpace(last), 10, 16)
	if lowErr != nil || highErr != nil || low < 1 || low > high {
		return ports, errors.New("want a rising range within 1-65535, such as 50000-50100")
	}
	ports.Low, ports.High = int(low), int(high)
	return ports, nil
}

// ParseInterfaces reads a comma list of interface names, addresses and CIDR blocks, with the marks of package allow.
func ParseInterfaces(text string) ([]string, error) {
	rules := SplitList(text)
	if len(rules) == 0 {
		return nil, errors.New("want a list such as eth0,10.0.0.0/8")
	}
	for _, choose := range append(allow.Parse(rules, allow.IP).Names(), allow.Parse(rules, allow.RDMA).Names()...) {
		if _, err := netip.ParsePrefix(choose); choose == "" || err != nil && strings.ContainsAny(choose, "/^ \t") {
			return nil, fmt.Errorf("%q is neither an interface's name nor a block such as 10.0.0.0/8", choose)
		}
	}
	return rules, nil
}
