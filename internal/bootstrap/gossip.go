package bootstrap

import (
	"fmt"
	"io"
	"log"
	"net"
	"strconv"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/gorun-mpi/gorun/internal/keyproof"
)

const seedName = "seed"

// gossipConfig describes a member that speaks only when spoken to. With no
// probe or gossip interval it has no ticks to disturb a rank, and suspects
// nobody. The one stream that it opens is outbound.
func gossipConfig(name string, key []byte, outbound *stream) (*memberlist.Config, *tunnel) {
	t := &tunnel{outbound: outbound, inbound: make(chan net.Conn)}
	return &memberlist.Config{
		Name:                 name,
		Transport:            t,
		ProtocolVersion:      memberlist.ProtocolVersion2Compatible,
		SecretKey:            keyproof.RankGossip.Sum(key),
		GossipVerifyIncoming: true,
		GossipVerifyOutgoing: true,
		RequireNodeNames:     true,
		QueueCheckInterval:   24 * time.Hour,
		Logger:               log.New(io.Discard, "", 0),
	}, t
}

// exchangeByGossip joins the seed with address as this member's metadata, and
// waits for the table. The two functions carry messages to and from the seed.
func exchangeByGossip(self Self, address []byte, send func([]byte), receive func() ([]byte, error)) ([]Member, error) {
	if len(address) > memberlist.MetaMaxSize {
		return nil, fmt.Errorf("this rank's address takes %d bytes, and the limit is %d; name fewer network interfaces in %s",
			len(address), memberlist.MetaMaxSize, EnvIface)
	}
	config, tunnel := gossipConfig(strconv.Itoa(self.Rank), self.Key, &stream{send: send, await: receive})
	joiner := &joiner{address: address}
	config.Delegate = joiner
	list, err := memberlist.Create(config)
	if err != nil {
		return nil, err
	}
	defer list.Shutdown() //nolint:errcheck // only a transport can fail it, and the tunnel does not

	if _, err := list.Join([]string{seedName + "/" + placeholder.String()}); err != nil {
		return nil, err
	}
	push, err := receive()
	if err != nil {
		return nil, err
	}
	tunnel.deliver(push, func([]byte) {})
	return decodeTable(joiner.table, self.Size)
}

// A joiner is a rank's memberlist delegate.
type joiner struct {
	address []byte
	table   []byte // set during tunnel.deliver
}

func (j *joiner) NodeMeta(int) []byte           { return j.address }
func (j *joiner) NotifyMsg(table []byte)        { j.table = append([]byte(nil), table...) }
func (*joiner) GetBroadcasts(int, int) [][]byte { return nil }
func (*joiner) LocalState(bool) []byte          { return nil }
func (*joiner) MergeRemoteState([]byte, bool)   {}
