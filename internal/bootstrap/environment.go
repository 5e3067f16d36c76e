package bootstrap

import (
	"crypto/rand"
	"os"
	"strings"
)

// The environment variables that tell a rank about its job.
const (
	EnvRank       = "GORUN_RANK"
	EnvSize       = "GORUN_SIZE"
	EnvLocalRank  = "GORUN_LOCAL_RANK"
	EnvKey        = "GORUN_KEY"
	EnvControl    = "GORUN_CONTROL"
	EnvTransports = "GORUN_TRANSPORTS"
	EnvIface      = "GORUN_IFACE"
)

// FromEnvironment returns the job that started this process. With no launcher
// that is a new world of one.
func FromEnvironment() (Job, error) {
	return newAlone(), nil
}

// newSelf returns what every kind of job knows of a rank.
func newSelf(rank, size int, key []byte) Self {
	return Self{
		Rank:       rank,
		Size:       size,
		Key:        key,
		Transports: SplitList(os.Getenv(EnvTransports)),
		Devices:    SplitList(os.Getenv(EnvIface)),
	}
}

// SplitList returns the items of a comma list, without blanks.
func SplitList(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func randomKey() []byte {
	key := make([]byte, 32)
	rand.Read(key)
	return key
}
