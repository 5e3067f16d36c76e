package pending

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

func TestOldestConnectionMakesWay(t *testing.T) {
	var h Handshakes
	conns := make([]conn, 3)
	for i := range conns {
		h.Add(&conns[i], 2)
	}
	assert.False(t, h.Evict(time.Hour))
	assert.Equal(t, []conn{{true}, {false}, {false}}, conns)
	assert.False(t, h.Remove(&conns[0]))
	assert.True(t, h.Remove(&conns[1]))
	assert.True(t, h.Evict(0))
	assert.False(t, h.Evict(0))
	assert.Equal(t, []conn{{true}, {false}, {true}}, conns)

	h.Add(&conns[1], 2)
	h.EvictAll()
	assert.True(t, conns[1].closed)
}
