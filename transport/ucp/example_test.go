package ucp_test

import (
	"context"
	"fmt"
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
