package desktop

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"

	"gangway/internal/fault"
)

const (
	maxPictureBytes = 5 << 20
	defaultQuality  = 80
)

// Picture is an encoded screenshot.
type Picture struct {
	Data     []byte
	MIMEType string
}

// encode makes a PNG unless told otherwise, or unless only a JPEG fits.
func encode(shot image.Image, format string, quality int) (*Picture, error) {
	var out bytes.Buffer
	if format != "jpeg" {
		if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, shot); err != nil || out.Len() <= maxPictureBytes {
			return &Picture{out.Bytes(), "image/png"}, err
		}
	}
	if format != "png" {
		out.Reset()
		if err := jpeg.Encode(&out, shot, &jpeg.Options{Quality: cmp.Or(quality, defaultQuality)}); err != nil || out.Len() <= maxPictureBytes {
			return &Picture{out.Bytes(), "image/jpeg"}, err
		}
	}
	return nil, fault.New(fault.LimitExceeded, "image_limit", "The screenshot is over the limit of 5 MiB.").
		WithHint("Set screenshot_format to jpeg, or lower screenshot_quality.")
}

// Point is a place in a screenshot, from 0 to 1 across and down.
type Point struct {
	X float64 `json:"x" required:"true"`
	Y float64 `json:"y" required:"true"`
}

func (p Point) in(area image.Rectangle) image.Point {
	return area.Min.Add(image.Pt(min(int(p.X*float64(area.Dx())), area.Dx()-1), min(int(p.Y*float64(area.Dy())), area.Dy()-1)))
}

// look is a screenshot boiled down to the mean colours of a grid. It tells
// whether a place still looks the same, and cannot be read.
type look []byte

const (
	lookCells    = 32
	lookChannels = 3
	// cellSamples is how many pixels are taken along each side of a cell.
	cellSamples = 6
	// lookTolerance lets a highlight under the pointer, or a dimmed window, pass.
	lookTolerance = 32
)

func lookOf(shot image.Image) look {
	const across = lookCells * cellSamples
	sums := make([]int, lookCells*lookCells*lookChannels)
	for y := range across {
		for x := range across {
			at := Point{(float64(x) + 0.5) / across, (float64(y) + 0.5) / across}.in(shot.Bounds())
			pixel, _ := color.RGBAModel.Convert(shot.At(at.X, at.Y)).(color.RGBA)
			cell := sums[(y/cellSamples*lookCells+x/cellSamples)*lookChannels:]
			cell[0], cell[1], cell[2] = cell[0]+int(pixel.R), cell[1]+int(pixel.G), cell[2]+int(pixel.B)
		}
	}
	means := make(look, len(sums))
	for i, sum := range sums {
		means[i] = byte(sum / (cellSamples * cellSamples))
	}
	return means
}

// differsAt asks most of the cells around a point, so that a caret or the ring is no change.
func (l look) differsAt(other look, point Point) bool {
	if len(l) != len(other) {
		return true
	}
	grid := image.Rect(0, 0, lookCells, lookCells)
	centre := point.in(grid)
	around := image.Rect(-1, -1, 2, 2).Add(centre).Intersect(grid)
	changed := 0
	for y := around.Min.Y; y < around.Max.Y; y++ {
		for x := around.Min.X; x < around.Max.X; x++ {
			widest := 0
			for channel := range lookChannels {
				i := (y*lookCells+x)*lookChannels + channel
				widest = max(widest, int(l[i])-int(other[i]), int(other[i])-int(l[i]))
			}
			if widest > lookTolerance {
				changed++
			}
		}
	}
	return 2*changed > around.Dx()*around.Dy()
}
