package engine

import (
	"maps"
	"slices"
)

// A channelSet finds a channel by its context, mostly without a map lookup.
type channelSet struct {
	recent    [16]*Channel
	byContext map[uint64]*Channel
}

func (s *channelSet) find(context uint64) *Channel {
	recent := &s.recent[context%uint64(len(s.recent))]
	if *recent == nil || (*recent).context != context {
		*recent = s.byContext[context]
	}
	return *recent
}

// findRecent is find without the map. It may miss.
func (s *channelSet) findRecent(context uint64) *Channel {
	if ch := s.recent[context%uint64(len(s.recent))]; ch != nil && ch.context == context {
		return ch
	}
	return nil
}

func (s *channelSet) add(ch *Channel) {
	if s.byContext == nil {
		s.byContext = map[uint64]*Channel{}
	}
	s.byContext[ch.context] = ch
}

func (s *channelSet) remove(ch *Channel) {
	if s.find(ch.context) == ch {
		delete(s.byContext, ch.context)
		s.recent[ch.context%uint64(len(s.recent))] = nil
	}
}

func (s *channelSet) list() []*Channel { return slices.Collect(maps.Values(s.byContext)) }
