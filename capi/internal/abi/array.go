package abi

// Ints is an array of the program's: of int, or if it is Wide of MPI_Aint or MPI_Count. Its Address may be null.
type Ints struct {
	Address Address
	Wide    bool
	// Family, unless it is nil, translates the elements.
	Family *Family
}

// These stand in for the Address of an array of weights. The front gives them the same values in MPICH's ABI.
const (
	Unweighted   Address = 10
	WeightsEmpty Address = 11
)

func (s Ints) place(i int) Address { return s.Address.Add(i * 4 << oneIf(s.Wide)) }

// At returns an element.
func (s Ints) At(i int) int {
	v := s.place(i).Int(s.Wide)
	if s.Family != nil {
		return s.Family.In(v)
	}
	return v
}

// Set stores an element.
func (s Ints) Set(i, v int) {
	if s.Family != nil {
		v = s.Family.Out(v)
	}
	s.place(i).SetInt(s.Wide, v)
}

// Slice returns a copy of the first n elements, or nil if n is not positive.
func (s Ints) Slice(n int) []int {
	if n <= 0 {
		return nil
	}
	all := make([]int, n)
	for i := range all {
		all[i] = s.At(i)
	}
	return all
}

// Fill stores the first elements.
func (s Ints) Fill(values []int) {
	for i, v := range values {
		s.Set(i, v)
	}
}

// Handles is an array of the program's handles. Its Address may be null.
type Handles struct {
	Address Address
	Kind    *Kind
}

// At returns an element.
func (s Handles) At(i int) Handle { return s.Kind.Load(s.Address.Add(i * s.Kind.size)) }

// Set stores an element.
func (s Handles) Set(i int, h Handle) { s.Kind.Store(s.Address.Add(i*s.Kind.size), h) }
