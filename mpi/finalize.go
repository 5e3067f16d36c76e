package mpi

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// settle returns once the job is quiet, with the description of any mismatch that went unreported.
//
// In each round a rank waits for all that it has sent to be delivered and handled,
// and then the ranks vote. If none has sent an active message since the round
// before, no handler is running, and so nothing more can be sent.
func (p *process) settle(ctx context.Context) (mismatch string, err error) {
	if err := p.hub.Idle(ctx); err != nil {
		return "", err
	}
	p.worker.Drain()
	var sentBefore uint64
	for round := 0; ; round++ {
		// The first vote shows that every rank has made its last collective call.
		if round == 1 {
			mismatch = p.hub.Confirm(ctx)
		}
		sent, err := p.worker.Settle(ctx)
		if err != nil {
			return "", err
		}
		again := sent != sentBefore || round == 0 && p.hub.Unconfirmed()
		sentBefore = sent
		if again, err = p.anyRank(ctx, again); err != nil || !again {
			return mismatch, err
		}
	}
}

// anyRank is a vote of the world that works when it is revoked. If a rank has died, the answer is no.
func (p *process) anyRank(ctx context.Context, yes bool) (bool, error) {
	vote := []bool{yes}
	err := p.closing.Run(ctx, &coll.Call{
		Signature: coll.Signature{Kind: coll.Finalize, Root: coll.None},
		Unit:      1, Send: elem.Bytes(vote), Recv: elem.Bytes(vote), Op: rawOp[bool](Or[bool]),
	})
	if err != nil {
		return false, ctx.Err()
	}
	return vote[0], nil
}
