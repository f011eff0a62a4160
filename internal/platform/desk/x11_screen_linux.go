package desk

import (
	"context"
	"image"
	"math"
	"math/bits"

	"github.com/jezek/xgb/xproto"
)

func (x *xServer) Screen(ctx context.Context) (image.Rectangle, error) {
	return askX(ctx, x, func() (image.Rectangle, error) {
		size, err := xproto.GetGeometry(x.conn, xproto.Drawable(x.root)).Reply()
		if err != nil {
			return image.Rectangle{}, err
		}
		return image.Rect(0, 0, int(size.Width), int(size.Height)), nil
	})
}

func (x *xServer) Capture(ctx context.Context, area image.Rectangle) (image.Image, error) {
	return askX(ctx, x, func() (image.Image, error) {
		format, ok := x.pixelFormat()
		if !ok {
			return nil, Unavailable("unsupported_display", "The screen does not use true colour.", "Run the X server at depth 24.")
		}
		reply, err := xproto.GetImage(x.conn, xproto.ImageFormatZPixmap, xproto.Drawable(x.root),
			int16(area.Min.X), int16(area.Min.Y), uint16(area.Dx()), uint16(area.Dy()), math.MaxUint32).Reply()
		if err != nil {
			return nil, err
		}
		return format.decode(reply.Data, area.Size()), nil
	})
}

// xPixelFormat is how the server lays out the screen's pixels.
type xPixelFormat struct {
	pixelBytes, rowPadding int
	bigEndian              bool
	// masks pick red, green and blue.
	masks [3]uint32
}

func (x *xServer) pixelFormat() (format xPixelFormat, ok bool) {
	format.bigEndian = x.setup.ImageByteOrder == xproto.ImageOrderMSBFirst
	for _, offered := range x.setup.PixmapFormats {
		if offered.Depth == x.screen.RootDepth {
			format.pixelBytes, format.rowPadding = int(offered.BitsPerPixel/8), int(offered.ScanlinePad/8)
		}
	}
	for _, depth := range x.screen.AllowedDepths {
		for _, visual := range depth.Visuals {
			if visual.VisualId == x.screen.RootVisual && visual.Class == xproto.VisualClassTrueColor {
				format.masks = [3]uint32{visual.RedMask, visual.GreenMask, visual.BlueMask}
				return format, format.pixelBytes > 0
			}
		}
	}
	return format, false
}

func (f xPixelFormat) decode(data []byte, size image.Point) *image.RGBA {
	var shifts [3]int
	var levels [3][]uint8
	for channel, mask := range f.masks {
		shifts[channel] = bits.TrailingZeros32(mask)
		full := mask >> shifts[channel]
		for level := range full + 1 {
			levels[channel] = append(levels[channel], uint8(level*math.MaxUint8/full))
		}
	}
	picture := image.NewRGBA(image.Rectangle{Max: size})
	stride := (size.X*f.pixelBytes + f.rowPadding - 1) / f.rowPadding * f.rowPadding
	for y := range size.Y {
		from, to := data[y*stride:], picture.Pix[y*picture.Stride:]
		for range size.X {
			var pixel uint32
			for i, part := range from[:f.pixelBytes] {
				if f.bigEndian {
					i = f.pixelBytes - 1 - i
				}
				pixel |= uint32(part) << (8 * i)
			}
			for channel, mask := range f.masks {
				to[channel] = levels[channel][pixel&mask>>shifts[channel]]
			}
			to[3] = math.MaxUint8
			from, to = from[f.pixelBytes:], to[4:]
		}
	}
	return picture
}
