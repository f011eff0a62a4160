package desk

import (
	"image"
	"image/color"
	"math"
)

// RingCommand is the first argument of the process that shows the ring.
const RingCommand = "pointer-ring"

// Ring is the look of the ring that follows the pointer.
type Ring struct {
	// Color is opaque.
	Color color.RGBA
	// Size is the outer diameter at rest.
	Size int
}

const (
	pressedShrink   = 0.7
	pressedWhitened = 0.5
)

// Draw returns the ring on a transparent square of Size pixels, with
// premultiplied alpha. While a button is down it is smaller and brighter.
// Where windows have no alpha, the ring is the pixels that are at least half
// opaque, in the colour of Tint.
func (r Ring) Draw(pressed bool) *image.RGBA {
	centre := float64(r.Size) / 2
	outer, width := centre, max(3, float64(r.Size)/12)
	if pressed {
		outer *= pressedShrink
	}
	tint := r.Tint(pressed)
	picture := image.NewRGBA(image.Rect(0, 0, r.Size, r.Size))
	for y := range r.Size {
		for x := range r.Size {
			distance := math.Hypot(float64(x)+0.5-centre, float64(y)+0.5-centre)
			inside := min(outer-distance, distance-(outer-width))
			coverage := min(max(inside+0.5, 0), 1)
			picture.Set(x, y, color.NRGBA{R: tint.R, G: tint.G, B: tint.B, A: uint8(coverage * math.MaxUint8)})
		}
	}
	return picture
}

// Tint returns the ring's colour, at rest or while a button is down.
func (r Ring) Tint(pressed bool) color.RGBA {
	if !pressed {
		return r.Color
	}
	whiten := func(level uint8) uint8 { return level + uint8(float64(math.MaxUint8-level)*pressedWhitened) }
	return color.RGBA{R: whiten(r.Color.R), G: whiten(r.Color.G), B: whiten(r.Color.B), A: math.MaxUint8}
}
