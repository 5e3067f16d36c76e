package coll

// barrierDissemination: log p rounds of one empty message.
func barrierDissemination(t *Team, _ *Call) { t.disseminate(t.all) }

func (t *Team) disseminate(g group) {
	for steps := 1; steps < g.size(); steps *= 2 {
		t.exchange(g.ahead(steps), nil, g.ahead(-steps), nil)
	}
}
