package main

import (
	"fmt"
	"math"
	"strconv"
)

// An axis is logarithmic.
type axis struct {
	low, high float64
	from, to  float64 // in pixels
}

func (a axis) pixel(value float64) float64 {
	return a.from + (a.to-a.from)*math.Log(value/a.low)/math.Log(a.high/a.low)
}

// ticks returns the values on the axis that are a power of base times one of the factors.
func (a axis) ticks(base float64, factors ...float64) (ticks []float64) {
	for exponent := math.Floor(math.Log(a.low) / math.Log(base)); math.Pow(base, exponent) <= a.high; exponent++ {
		for _, factor := range factors {
			if tick := factor * math.Pow(base, exponent); a.low <= tick && tick <= a.high {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}

// roundTicks returns the finest round values that leave room for their labels.
func (a axis) roundTicks() []float64 {
	for _, factors := range [][]float64{{1, 2, 5}, {1, 3}} {
		if ticks := a.ticks(10, factors...); float64(len(ticks))*22 <= math.Abs(a.to-a.from) {
			return ticks
		}
	}
	return a.ticks(10, 1)
}

func numberLabel(value float64) string { return strconv.FormatFloat(value, 'f', -1, 32) }

func sizeLabel(bytes float64) string {
	switch {
	case bytes >= mib:
		return fmt.Sprint(bytes/mib, "M")
	case bytes >= kib:
		return fmt.Sprint(bytes/kib, "K")
	}
	return fmt.Sprint(bytes)
}
