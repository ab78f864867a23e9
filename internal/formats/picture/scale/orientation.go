package scale

import (
	"bytes"
	"image"

	"github.com/bep/imagemeta"

	"github.com/mosaic-agents/mosaic/internal/formats/picture"
)

// orientation is what a viewer does to the stored pixels: it mirrors them, and then makes columns of their rows.
// Providers read no metadata, so that must be done for them.
type orientation struct{ mirrorX, mirrorY, transpose bool }

var upright orientation

// byExifValue has all the values of Exif's tag Orientation, but for 1, which is upright.
var byExifValue = map[uint16]orientation{
	2: {mirrorX: true},
	3: {mirrorX: true, mirrorY: true},
	4: {mirrorY: true},
	5: {transpose: true},
	6: {mirrorY: true, transpose: true},
	7: {mirrorX: true, mirrorY: true, transpose: true},
	8: {mirrorX: true, transpose: true},
}

var formatsWithExif = map[string]imagemeta.ImageFormat{
	picture.JPEG: imagemeta.JPEG,
	picture.PNG:  imagemeta.PNG,
	"image/webp": imagemeta.WebP,
}

// orientationOf takes an image whose metadata is missing or damaged to be upright, as a viewer does.
func orientationOf(content []byte) orientation {
	format, mayHaveExif := formatsWithExif[picture.TypeOf(content)]
	if !mayHaveExif {
		return upright
	}
	var value uint16
	_, _ = imagemeta.Decode(imagemeta.Options{
		R:           bytes.NewReader(content),
		ImageFormat: format,
		Sources:     imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool {
			return tag.Namespace == "IFD0" && tag.Tag == "Orientation" // a thumbnail has one of its own
		},
		HandleTag: func(tag imagemeta.TagInfo) error {
			value, _ = tag.Value.(uint16)
			return imagemeta.ErrStopWalking
		},
	})
	return byExifValue[value]
}

// size gives the size that is seen of one that is stored, and also the reverse.
func (o orientation) size(of image.Point) image.Point {
	if o.transpose {
		return image.Pt(of.Y, of.X)
	}
	return of
}

func (o orientation) apply(stored *image.RGBA) *image.RGBA {
	if o == upright {
		return stored
	}
	size := stored.Rect.Size()
	seen := image.NewRGBA(image.Rectangle{Max: o.size(size)})
	for y := range size.Y {
		for x := range size.X {
			to := image.Pt(x, y)
			if o.mirrorX {
				to.X = size.X - 1 - x
			}
			if o.mirrorY {
				to.Y = size.Y - 1 - y
			}
			to = o.size(to)
			seen.SetRGBA(to.X, to.Y, stored.RGBAAt(x, y))
		}
	}
	return seen
}
