package uct_test

import (
	"fmt"
	"log"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/self"
)

// An inbox is a [uct.Receiver] that keeps the last message, however it came.
type inbox struct {
	message  []byte
	complete bool
}

func (*inbox) Connected()       {}
func (*inbox) Failed(err error) { log.Fatal(err) }

func (in *inbox) Deliver(_ uct.MessageID, _ uct.Header, payload []byte) {
	in.message, in.complete = append([]byte(nil), payload...), true
}

func (in *inbox) Announce(_ uct.MessageID, _ uct.Header, size int) { in.message = make([]byte, size) }
func (in *inbox) Buffer(offset int) []byte                         { return in.message[offset:] }
func (in *inbox) Complete()                                        { in.complete = true }

// A worker connects to itself, and drives the interface until its message has come.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	bell, err := uct.NewBell()
	check(err)
	defer bell.Close()
	iface, err := self.Transport{}.Open(uct.Config{Worker: 1, Bell: bell})
	check(err)
	defer iface.Close()

	var in inbox
	endpoint, err := iface.Connect(uct.Peer{Worker: 1}, iface.Address(), &in)
	check(err)
	for sent := false; !in.complete; {
		if !sent {
			if err := endpoint.Send(0, uct.Header{}, []byte("hello")); err != uct.ErrBusy {
				check(err)
				sent = true
			}
		}
		if iface.Progress() == 0 && iface.Arm() {
			bell.Sleep()
		}
	}
	fmt.Printf("%s\n", in.message)
	// Output: hello
}
