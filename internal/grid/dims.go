package grid

import (
	"fmt"
	"slices"
)

// Fill returns dims with each 0 chosen so that the product is size.
func Fill(dims []int, size int) ([]int, error) {
	rest, free := size, 0
	for _, d := range dims {
		switch {
		case d < 0:
			return nil, fmt.Errorf("dims %v has a negative entry", dims)
		case d == 0:
			free++
		case rest%d != 0:
			return nil, fmt.Errorf("dims %v do not divide %d ranks; a 0 is chosen to fit", dims, size)
		default:
			rest /= d
		}
	}
	if free == 0 && rest != 1 {
		return nil, fmt.Errorf("dims %v hold %d ranks, but there are %d; a 0 is chosen to fit", dims, size/rest, size)
	}
	filled, factors := slices.Clone(dims), balance(rest, free)
	for i, d := range filled {
		if d == 0 {
			filled[i], factors = factors[0], factors[1:]
		}
	}
	return filled, nil
}

// balance splits n into k non-increasing factors, with the least gap between the first and the last.
// Of several such splits it takes the one that sorts first. It tries them all: being greedy makes 72 into 12×6.
func balance(n, k int) []int {
	if k == 0 {
		return nil
	}
	var divisors, best []int
	for d := 1; d*d <= n; d++ {
		if n%d == 0 {
			divisors = append(divisors, d, n/d)
		}
	}
	slices.Sort(divisors)
	divisors = slices.Compact(divisors)[1:]
	factors := slices.Repeat([]int{1}, k)
	var search func(i, rest, limit int)
	search = func(i, rest, limit int) {
		if rest == 1 && (best == nil || factors[0]-factors[k-1] < best[0]-best[k-1]) {
			best = slices.Clone(factors)
		}
		// The last factor is no greater than the limit, so no split from here on can be closer than that.
		if i == k || i > 0 && best != nil && factors[0]-limit >= best[0]-best[k-1] {
			return
		}
		for _, d := range divisors {
			if d > min(rest, limit) {
				break
			}
			if rest%d == 0 {
				factors[i] = d
				search(i+1, rest/d, d)
			}
		}
		factors[i] = 1
	}
	search(0, n, n)
	return best
}
