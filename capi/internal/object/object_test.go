package object

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
)

func TestHandlesStayValidWhileATableGrows(t *testing.T) {
	table := newTable[int](&abi.OpKind, abi.ErrOp)
	var threads sync.WaitGroup
	for range 4 {
		threads.Go(func() {
			held := map[abi.Handle]*int{}
			for range abi.FirstSlot {
				object := new(int)
				table.Remove(table.Add(object))
				held[table.Add(object)] = object
			}
			for h, object := range held {
				assert.Same(t, object, table.Lookup(h))
			}
		})
	}
	threads.Wait()
	assert.Len(t, table.All(), 4*abi.FirstSlot)
}

func TestAHandleOfAnotherKindOrAFreedOneNamesNothing(t *testing.T) {
	info, handler := NewInfo().Publish(), (&Errhandler{Function: 1}).Publish()
	assert.Nil(t, Infos.Lookup(handler.Handle))
	assert.Nil(t, Errhandlers.Lookup(info.Handle))
	assert.Nil(t, Infos.Lookup(abi.Invalid))
	Infos.Remove(info.Handle)
	_, err := Infos.Get(info.Handle)
	assert.Equal(t, abi.ErrInfo, ClassOf(err))
}

func TestACodeKeepsItsClassOnceItsMessageIsGone(t *testing.T) {
	code := CodeOf("MPI_Send", Errorf(abi.ErrRank, "there is no rank 9"))
	assert.Equal(t, "MPI_Send: there is no rank 9 (MPI_ERR_RANK)", Describe(code))
	for i := range keptMessages {
		require.Less(t, CodeOf("MPI_Recv", Errorf(abi.ErrRevoked, "%d", i)), abi.ErrLastcode)
	}
	assert.Equal(t, "MPI_ERR_RANK: bad rank", Describe(code))
}

func TestEveryClassHasAMeaning(t *testing.T) {
	for class := range 1 << classBits {
		assert.Equal(t, abi.ErrorValues.Name(class) != "", meanings[class] != "", class)
	}
}
