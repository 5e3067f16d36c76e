package tree

// A Shape returns the parent of node i of n, or None for node 0, and appends its children.
type Shape func(i, n int, children []int) (int, []int)

// Binomial lists the largest subtree first.
func Binomial(i, n int, children []int) (int, []int) {
	parent, below := i&(i-1), i&-i
	if i == 0 {
		parent, below = None, 2*Over(n).Leaves
	}
	for step := below / 2; step > 0; step /= 2 {
		if i+step < n {
			children = append(children, i+step)
		}
	}
	return parent, children
}

// Narrow is a chain, or a binary tree where a chain would take too long to fill.
func Narrow(i, n int, children []int) (int, []int) {
	const longestChain = 8
	fanOut := 1
	if n > longestChain {
		fanOut = 2
	}
	for child := fanOut*i + 1; child <= fanOut*i+fanOut && child < n; child++ {
		children = append(children, child)
	}
	if i == 0 {
		return None, children
	}
	return (i - 1) / fanOut, children
}
