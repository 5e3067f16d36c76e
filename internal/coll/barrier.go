package coll

// barrierDissemination: log p rounds of one empty message.
func barrierDissemination(t *Team, _ *Call) { t.disseminate(t.all) }

func (t *Team) disseminate(g group) {
	for steps := 1; steps < g.size(); steps *= 2 {
		t.exchange(g.ahead(steps), nil, g.ahead(-steps), nil)
	}
}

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

// barrierShared: one step, in which each rank writes one cache line and reads p-1.
func barrierShared(t *Team, _ *Call) { t.step() }
