//go:build race && !heavy

package testsize

// Full says that tests take their full form.
const Full = false
