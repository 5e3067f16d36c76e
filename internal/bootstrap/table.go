package bootstrap

import (
	"context"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/membership"
)

func (s *supervised) Exchange(ctx context.Context, address []byte) ([]Member, error) {
	if err := s.publish(address); err != nil {
		return nil, err
	}
	members, err := s.lookUp(ctx, membership.FirstIDs(s.self.Size))
	if err != nil {
		return nil, fmt.Errorf("waiting for the other ranks to join: %w", err)
	}
	return members, nil
}

// publish gives this rank's address to its agent, which enters it in the job's membership.
func (s *supervised) publish(address []byte) error {
	_ = s.self.HostMemory.File.Close()
	if err := checkAddress(address); err != nil {
		return err
	}
	s.conn.Send(control.Message{Kind: control.Address, Data: address})
	return nil
}

func checkAddress(address []byte) error {
	if len(address) > membership.MaxAddress {
		return fmt.Errorf("this rank's address takes %d bytes, and the limit is %d; name fewer network interfaces in %s",
			len(address), membership.MaxAddress, EnvIface)
	}
	return nil
}

// lookUp returns the processes with these ids, in their order, once the agent knows them all.
// Any goroutine may call it, at any time.
func (s *supervised) lookUp(ctx context.Context, ids []int) ([]Member, error) {
	answer := make(chan []byte, 1)
	s.mu.Lock()
	s.lastLookup++
	number := s.lastLookup
	s.lookups[number] = answer
	s.mu.Unlock()
	defer s.takeLookup(number)

	s.conn.Send(control.Message{Kind: control.Lookup, Value: number, Data: membership.EncodeIDs(ids)})
	table, err := await(ctx, s, answer)
	if err != nil {
		return nil, err
	}
	entries, err := membership.Decode(table)
	if err == nil && len(entries) != len(ids) {
		err = fmt.Errorf("the table of addresses has %d entries, and %d were asked for", len(entries), len(ids))
	}
	return membersOf(entries), err
}

// takeLookup returns where a lookup's answer goes, the first time, and nil after that.
func (s *supervised) takeLookup(number int) chan<- []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := s.lookups[number]
	delete(s.lookups, number)
	return answer
}

func membersOf(entries []membership.Entry) []Member {
	members := make([]Member, len(entries))
	for i, e := range entries {
		members[i] = Member{ID: e.ID, Rank: e.Rank, Host: e.Host, Address: e.Address}
	}
	return members
}

// await receives from a buffered channel, unless the rank has a reason to wait no more.
func await[T any](ctx context.Context, s *supervised, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	case <-s.disconnected:
	case <-s.firstDeath:
	}
	if len(from) > 0 { // it came first
		return <-from, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.dead) == 0 {
		return value, errors.New("this rank has left the job")
	}
	return value, fmt.Errorf("rank %d died", s.dead[0])
}
