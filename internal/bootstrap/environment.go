package bootstrap

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/gorun-mpi/gorun/internal/pmi"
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
	EnvPorts      = "GORUN_PORTS"
	EnvEncrypt    = "GORUN_ENCRYPT"
	EnvSeed       = "GORUN_SEED"
)

// MaxSize is the most ranks that a job may have: as many of the longest
// addresses as fit in memberlist's largest message, rounded down.
const MaxSize = 32768

const minSecret = 16

// fromEnvironment returns the job that started this process. With no launcher
// that is a new world of one.
func fromEnvironment(ctx context.Context) (Job, error) {
	if _, err := ReadSettings(os.Getenv); err != nil {
		return nil, err
	}
	// gorun's PMI is for MPICH. Neither a Go rank nor a child that it runs alone may take it for another launcher's.
	underGorun := pmi.Decline()
	if address := os.Getenv(EnvControl); address != "" {
		return joinGorun(address)
	}
	if seed := os.Getenv(EnvSeed); seed != "" {
		return joinSeed(ctx, seed)
	}
	switch size := os.Getenv(EnvSize); {
	case size == "1":
		return newAlone(), nil
	case pmiTaken.Load():
		return nil, errJoined
	case size != "":
		return nil, fmt.Errorf("%s is %s, but %s is not set, nor %s; pass on all of gorun's GORUN_ variables, name rank 0 in %[4]s, or set %[1]s=1 to run alone",
			EnvSize, size, EnvControl, EnvSeed)
	case os.Getenv(pmi.EnvFile) != "" && os.Getenv(envOpenMPISize) == "":
		return joinPMI(ctx)
	}
	if err := refuseForeign(); err != nil {
		return nil, err
	}
	if !underGorun { // or else the whole environment was lost on the way
		pmi.SayAlone()
	}
	return newAlone(), nil
}

// selfFromEnvironment reads the variables that a launcher sets for each rank.
func selfFromEnvironment() (Self, error) {
	rank, rankErr := strconv.Atoi(os.Getenv(EnvRank))
	size, sizeErr := strconv.Atoi(os.Getenv(EnvSize))
	if rankErr != nil || sizeErr != nil || rank < 0 || rank >= size || size > MaxSize {
		return Self{}, fmt.Errorf("%s=%q and %s=%q name no rank of a job; a rank counts from 0, and a size is 1 to %d",
			EnvRank, os.Getenv(EnvRank), EnvSize, os.Getenv(EnvSize), MaxSize)
	}
	secret := os.Getenv(EnvKey)
	if len(secret) < minSecret {
		return Self{}, fmt.Errorf("%s has %d characters and needs %d; give every rank the same secret, or leave it as gorun set it", EnvKey, len(secret), minSecret)
	}
	return newSelf(rank, size, KeyFromSecret(secret)), nil
}

// KeyFromSecret turns the text of GORUN_KEY into the job's key.
func KeyFromSecret(secret string) []byte {
	key := sha256.Sum256([]byte(secret))
	return key[:]
}

// newSelf returns what every kind of job knows of a rank.
func newSelf(rank, size int, key []byte) Self {
	self, _ := ReadSettings(os.Getenv) // fromEnvironment reports what is malformed
	self.Rank, self.Size, self.Key = rank, size, key
	return self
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
