package ucp_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/gorun-mpi/gorun/transport/ucp"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A party is a worker with channel 1 open, and its endpoint for another.
type party struct {
	worker  *ucp.Worker
	channel *ucp.Channel
	peer    *ucp.Endpoint
}

// pair connects two workers, as the package's example does.
func pair() (alice, bob party) {
	for _, p := range []*party{&alice, &bob} {
		p.worker = must(ucp.NewWorker(ucp.Config{Key: []byte("a shared secret"), LoopbackOnly: true}))
		p.channel = must(p.worker.OpenChannel(1, ucp.ChannelConfig{}))
	}
	alice.peer, bob.peer = must(alice.worker.Connect(bob.worker.Address())), must(bob.worker.Connect(alice.worker.Address()))
	return alice, bob
}

// Two workers, which would usually be in two programs, connect by address.
func Example() {
	ctx := context.Background()
	config := ucp.Config{Key: []byte("a shared secret"), LoopbackOnly: true}
	alice, bob := must(ucp.NewWorker(config)), must(ucp.NewWorker(config))
	defer alice.Close()
	defer bob.Close()
	outbox, inbox := must(alice.OpenChannel(1, ucp.ChannelConfig{})), must(bob.OpenChannel(1, ucp.ChannelConfig{}))

	toBob := must(alice.Connect(bob.Address()))
	check(outbox.Send(ctx, toBob, ucp.Envelope{Tag: 7}, []byte("hello")))

	buffer := make([]byte, 64)
	status := must(inbox.Recv(ctx, nil, ucp.Envelope{Source: ucp.AnySource, Tag: ucp.AnyTag}, buffer))
	fmt.Printf("%s, with tag %d\n", buffer[:status.Count], status.Tag)
	// Output: hello, with tag 7
}

// A client finds its server by host and port.
func ExampleWorker_Listen() {
	ctx := context.Background()
	config := ucp.Config{Key: []byte("a shared secret"), LoopbackOnly: true}
	server, client := must(ucp.NewWorker(config)), must(ucp.NewWorker(config))
	defer server.Close()
	defer client.Close()
	requests, calls := must(server.OpenChannel(1, ucp.ChannelConfig{})), must(client.OpenChannel(1, ucp.ChannelConfig{}))
	listener := must(server.Listen("127.0.0.1:0"))

	toServer := must(client.Dial(listener.Addr().String()))
	calls.Isend(toServer, ucp.Envelope{}, []byte("hello")) // leaves once the connection is up

	toClient := must(listener.Accept(ctx))
	buffer := make([]byte, 64)
	status := must(requests.Recv(ctx, toClient, ucp.Envelope{Source: toClient.Source()}, buffer))
	fmt.Printf("%s\n", buffer[:status.Count])
	check(toClient.Close(ctx))
	// Output: hello
}

// A receive completes with no further call, so its request can stand in a select.
func ExampleRequest() {
	ctx := context.Background()
	alice, bob := pair()
	defer alice.worker.Close()
	defer bob.worker.Close()

	buffer := make([]byte, 64)
	request := bob.channel.Irecv(bob.peer, ucp.Envelope{Tag: 7}, buffer)
	check(alice.channel.Send(ctx, alice.peer, ucp.Envelope{Tag: 7}, []byte("hello")))
	select {
	case <-request.Done():
	case <-ctx.Done():
		request.Cancel()
	}
	fmt.Printf("%s\n", buffer[:must(request.Wait(ctx)).Count])
	// Output: hello
}

func ExampleChannel_Handle() {
	ctx := context.Background()
	alice, bob := pair()
	defer alice.worker.Close()
	defer bob.worker.Close()

	const shout = 3
	bob.channel.Handle(shout, func(m ucp.ActiveMessage) {
		check(bob.channel.Send(ctx, m.From, ucp.Envelope{}, bytes.ToUpper(m.Payload)))
	})
	check(alice.channel.SendActive(ctx, alice.peer, 0, shout, []byte("hello")))

	reply := make([]byte, 64)
	status := must(alice.channel.Recv(ctx, alice.peer, ucp.Envelope{}, reply))
	fmt.Printf("%s\n", reply[:status.Count])
	// Output: HELLO
}

func ExampleStream() {
	alice, bob := pair()
	defer alice.worker.Close()
	defer bob.worker.Close()

	out := alice.peer.Stream()
	must(io.WriteString(out, "hello"))
	check(out.CloseWrite())
	fmt.Printf("%s\n", must(io.ReadAll(bob.peer.Stream())))
	// Output: hello
}

// Alice writes to Bob's memory and counts in it, while Bob makes no call.
func ExampleRemoteMemory() {
	ctx := context.Background()
	alice, bob := pair()
	defer alice.worker.Close()
	defer bob.worker.Close()
	memory := must(bob.worker.AllocateMemory(64))
	defer memory.Close()

	remote := must(alice.peer.UnpackKey(ctx, memory.Key()))
	defer remote.Close()
	check(remote.Put(ctx, []byte("hello"), 8))
	before := must(remote.FetchAdd(ctx, ucp.Int64, 5, 0))
	check(remote.Flush(ctx))
	fmt.Printf("%s; the counter went from %d to %d\n", memory.Bytes()[8:13], before, memory.Bytes()[0])
	// Output: hello; the counter went from 0 to 5
}

// Shutdown delivers what was sent, and tells the peer that nothing follows.
func ExampleWorker_Shutdown() {
	ctx := context.Background()
	alice, bob := pair()
	defer bob.worker.Close()

	alice.channel.Isend(alice.peer, ucp.Envelope{}, []byte("bye"))
	check(alice.worker.Shutdown(ctx))

	buffer := make([]byte, 64)
	fmt.Printf("%s\n", buffer[:must(bob.channel.Recv(ctx, bob.peer, ucp.Envelope{}, buffer)).Count])
	_, err := bob.channel.Recv(ctx, bob.peer, ucp.Envelope{}, buffer)
	fmt.Println(errors.Is(err, ucp.ErrPeerClosed))
	// Output:
	// bye
	// true
}
