package coll

// barrierLeaders: log h rounds across the network, for h hosts, with one message for each host.
func barrierLeaders(t *Team, _ *Call) {
	if t.local.me != 0 {
		t.send(t.local.At(0), nil)
	} else {
		for rank := range t.local.From(1) {
			t.recv(rank, nil)
		}
		t.disseminate(t.leaders)
	}
	t.bcastWithin(t.local, nil)
}
