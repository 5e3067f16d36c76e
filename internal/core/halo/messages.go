package halo

import (
	"slices"

	"github.com/gorun-mpi/gorun/internal/datatype"
)

// A message is all that a rank exchanges with one of its neighbours. Each side lists the boxes in the order
// of the direction in which they travel, so the one's send pairs up with the other's recv.
type message struct {
	rank       int
	send, recv []datatype.Box
}

// A direction has -1, 0 or 1 for each dimension.
type direction []int

// A planner works out one rank's messages.
type planner struct {
	Grid
	Array
	rank     int
	messages []*message
	byRank   map[int]*message
}

func messagesOf(rank int, grid Grid, array Array) []*message {
	p := planner{Grid: grid, Array: array, rank: rank, byRank: map[int]*message{}}
	if array.Width > 0 && len(grid.Dims) > 0 {
		p.addAll(make(direction, 0, len(grid.Dims)))
	}
	return p.messages
}

// addAll adds the boxes of every direction that begins with d.
func (p *planner) addAll(d direction) {
	dim := len(d)
	switch isMoving := slices.ContainsFunc(d, func(way int) bool { return way != 0 }); {
	case dim == len(p.Dims):
		p.add(d, 0, p.Shape[0])
	case p.Dims[dim] == 1 && !p.Periodic[dim]:
		if isMoving || dim < len(p.Dims)-1 {
			p.addAll(append(d, 0))
		}
	case !isMoving && dim == len(p.Dims)-1:
		p.addRowEnds(d)
	default:
		for way := -1; way <= 1; way++ {
			p.addAll(append(d, way))
		}
	}
}

// addRowEnds adds the two faces of the last dimension. Each touches a cache line of every row, which it mostly shares
// with the other. So they take turns, a slab at a time, and if they go to one rank each line is fetched once.
func (p *planner) addRowEnds(d direction) {
	const rowsInSlab = 256 // their lines fit the first cache
	layers, thickness := p.Shape[0], p.Shape[0]
	if len(d) > 0 {
		rowsInLayer := 1
		for _, size := range p.Shape[1:len(d)] {
			rowsInLayer *= size - 2*p.Width
		}
		layers, thickness = layers-2*p.Width, max(1, rowsInSlab/rowsInLayer)
	}
	for layer := 0; layer < layers; layer += thickness {
		p.add(append(d, -1), layer, thickness)
		p.add(append(d, 1), layer, thickness)
	}
}

// add adds the box that leaves in a direction, and the one that comes in it. Each is cut down to some layers of the first dimension.
func (p *planner) add(d direction, layer, layers int) {
	leaving, coming, axes := 0, 0, make([]datatype.Axis, len(d))
	stride := 1
	for dim, size := range slices.Backward(p.Shape) {
		count, from, to := p.Width, p.Width, p.Width
		switch d[dim] {
		case -1:
			to = size - p.Width
		case 0:
			count = size - 2*p.Width
		case 1:
			from, to = size-2*p.Width, 0
		}
		if dim == 0 {
			count, from, to = min(layers, count-layer), from+layer, to+layer
		}
		axes[dim] = datatype.Axis{Count: count, Stride: stride}
		leaving, coming, stride = leaving+from*stride, coming+to*stride, stride*size
	}
	if m := p.messageTo(d, 1); m != nil {
		m.send = append(m.send, datatype.Box{First: leaving, Axes: axes})
	}
	if m := p.messageTo(d, -1); m != nil {
		m.recv = append(m.recv, datatype.Box{First: coming, Axes: axes})
	}
}

// messageTo returns the message of the rank that is so many steps away in a direction, or nil if that is beyond an edge.
func (p *planner) messageTo(d direction, steps int) *message {
	rank, stride := 0, 1
	for dim, size := range slices.Backward(p.Dims) {
		coord := p.rank/stride%size + steps*d[dim]
		if !p.Periodic[dim] && (coord < 0 || coord >= size) {
			return nil
		}
		rank, stride = rank+(coord+size)%size*stride, stride*size
	}
	if p.byRank[rank] == nil {
		p.byRank[rank] = &message{rank: rank}
		p.messages = append(p.messages, p.byRank[rank])
	}
	return p.byRank[rank]
}

func cellsIn(boxes []datatype.Box) (total int) {
	for _, box := range boxes {
		cells := 1
		for _, axis := range box.Axes {
			cells *= axis.Count
		}
		total += cells
	}
	return total
}
