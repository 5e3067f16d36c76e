package main

import (
	"errors"
	"image"
	"image/color"
	"image/png"
	"os"
)

// draw writes an n×n plate as a PNG, from black at 0 through red and yellow to white at 1.
func draw(path string, plate []float64, n int) error {
	picture := image.NewRGBA(image.Rect(0, 0, n, n))
	for i, heat := range plate {
		glow := func(from float64) uint8 { return uint8(255 * min(max(3*heat-from, 0), 1)) }
		picture.SetRGBA(i%n, i/n, color.RGBA{R: glow(0), G: glow(1), B: glow(2), A: 255})
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(png.Encode(file, picture), file.Close())
}
