package page

import (
	"bytes"
	"cmp"
	"context"
	"image"
	_ "image/jpeg" // For DecodeConfig.
	_ "image/png"
	"math"
	"time"

	cdppage "github.com/chromedp/cdproto/page"

	"gangway/internal/fault"
)

// longestSide is the most pixels that model APIs take on one side of an image.
const longestSide = 8000

// Shot asks for a screenshot.
type Shot struct {
	// Format is png, which is the default, or jpeg.
	Format  string `json:"format,omitempty"`
	Quality int    `json:"quality,omitempty"`
	// FullPage shows the page from OffsetY CSS pixels down, not just what is in view.
	FullPage bool `json:"full_page,omitempty"`
	OffsetY  int  `json:"offset_y,omitempty"`
	// Limit is in bytes. A larger image is scaled down.
	Limit int `json:"limit"`
}

// Picture is a screenshot.
type Picture struct {
	Data     []byte `json:"data"`
	MIMEType string `json:"mime_type"`
	Width    int    `json:"width"`
	Height   int    `json:"height"`
	// Area is the part of the page that it shows.
	Area image.Rectangle `json:"area,omitzero"`
	// NextY is where a page goes on that is too long for one image, or 0.
	NextY int `json:"next_y,omitempty"`
	// Scaled says that the image was made smaller to fit the limit.
	Scaled bool `json:"scaled,omitempty"`
}

// Screenshot draws the tab, with a grey box over any password field that shows its text.
func (t *Tab) Screenshot(ctx context.Context, shot Shot) (picture Picture, err error) {
	unveil, err := t.veilPasswords(ctx)
	defer unveil()
	if err != nil {
		return picture, err
	}
	area, nextY, err := t.areaOf(ctx, shot)
	if err != nil {
		return picture, err
	}
	format := cmp.Or(shot.Format, "png")
	params := cdppage.CaptureScreenshotParams{Format: cdppage.CaptureScreenshotFormat(format), CaptureBeyondViewport: &shot.FullPage}
	if format == "jpeg" {
		params.Quality = new(int64(cmp.Or(shot.Quality, 80)))
	}
	// A clip makes the page flicker, so the plain view has none.
	if shot.FullPage {
		params.Clip = area
	}
	for range 5 {
		var captured cdppage.CaptureScreenshotResult
		if err := t.main.Call(ctx, cdppage.CommandCaptureScreenshot, params, &captured); err != nil {
			return picture, err
		}
		if size := len(captured.Data); size > shot.Limit {
			area.Scale *= 0.9 * math.Sqrt(float64(shot.Limit)/float64(size))
			params.Clip = area
			continue
		}
		header, _, err := image.DecodeConfig(bytes.NewReader(captured.Data))
		return Picture{
			Data: captured.Data, MIMEType: "image/" + format, Width: header.Width, Height: header.Height, NextY: nextY, Scaled: area.Scale < 1,
			Area: image.Rect(int(area.X), int(area.Y), int(area.X+area.Width), int(area.Y+area.Height)),
		}, err
	}
	return picture, fault.New(fault.LimitExceeded, "image_too_large", "The screenshot does not fit in %d bytes.", shot.Limit).WithHint("Use format=jpeg.")
}

func (t *Tab) areaOf(ctx context.Context, shot Shot) (area *cdppage.Viewport, nextY int, err error) {
	var metrics cdppage.GetLayoutMetricsResult
	if err := t.main.Call(ctx, cdppage.CommandGetLayoutMetrics, nil, &metrics); err != nil {
		return nil, 0, err
	}
	view, content := metrics.CSSVisualViewport, metrics.CSSContentSize
	x, y, width, height := view.PageX, view.PageY, view.ClientWidth, view.ClientHeight
	if shot.FullPage {
		var density float64
		if err := t.main.Eval(ctx, &density, "() => devicePixelRatio"); err != nil {
			return nil, 0, err
		}
		most := math.Floor(longestSide / density)
		x, y = 0, float64(shot.OffsetY)
		if y >= content.Height {
			return nil, 0, fault.New(fault.InvalidRequest, "offset_past_end", "The page is only %.0f pixels long.", content.Height).WithHint("Lower offset_y.")
		}
		if width, height = min(content.Width, most), min(content.Height-y, most); y+height < content.Height {
			nextY = int(y + height)
		}
	}
	zoom := cmp.Or(view.Zoom, 1)
	return &cdppage.Viewport{X: x * zoom, Y: y * zoom, Width: width * zoom, Height: height * zoom, Scale: 1}, nextY, nil
}

func (t *Tab) veilPasswords(ctx context.Context) (unveil func(), err error) {
	var veiled []*Frame
	unveil = func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		for _, frame := range veiled {
			_ = frame.Eval(ctx, nil, "function () { this.unveil(); }") // A document that has gone needs none.
		}
	}
	frames, err := t.Frames(ctx)
	for _, frame := range frames {
		var changed bool
		if err := frame.Eval(ctx, &changed, "function () { return this.veil(); }"); err != nil && !IsStale(err) && frame.Session == t.Session {
			return unveil, err
		}
		if changed {
			veiled = append(veiled, frame)
		}
	}
	return unveil, err
}
