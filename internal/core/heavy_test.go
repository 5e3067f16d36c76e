//go:build heavy

package core_test

func init() { deathSeeds = 200 }
