package lobby

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

type conn struct{ closed bool }

func (c *conn) Close() error {
	c.closed = true
	return nil
}

func TestOldestStrangerMakesWay(t *testing.T) {
	var l Lobby
	conns := make([]conn, 3)
	for i := range conns {
		l.Add(&conns[i], 2)
	}
	assert.False(t, l.Evict(time.Hour))
	assert.Equal(t, []conn{{true}, {false}, {false}}, conns)
	assert.False(t, l.Remove(&conns[0]))
	assert.True(t, l.Remove(&conns[1]))
	assert.True(t, l.Evict(0))
	assert.False(t, l.Evict(0))
	assert.Equal(t, []conn{{true}, {false}, {true}}, conns)
}
