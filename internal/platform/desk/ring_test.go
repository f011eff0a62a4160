package desk

import (
	"image/color"
	"testing"
)

func TestTheRingIsHollowAndShrinksAndBrightensWhenPressed(t *testing.T) {
	ring := Ring{Color: color.RGBA{R: 200, A: 255}, Size: 64}
	rest, pressed := ring.Draw(false), ring.Draw(true)
	if rest.RGBAAt(2, 32) != ring.Color || rest.RGBAAt(32, 32).A != 0 || rest.RGBAAt(0, 0).A != 0 {
		t.Errorf("at rest: rim %v, centre %v", rest.RGBAAt(2, 32), rest.RGBAAt(32, 32))
	}
	if rim := pressed.RGBAAt(12, 32); pressed.RGBAAt(2, 32).A != 0 || rim.A != 255 || rim.R <= 200 || rim.G == 0 {
		t.Errorf("pressed: old rim %v, new rim %v", pressed.RGBAAt(2, 32), rim)
	}
}
