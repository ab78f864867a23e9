// Package scale makes an image fit to be shown to a model. It stands apart from [picture] so that the CLI does not pay
// for its decoders at every start. It is not API.
package scale

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"
	"sync"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // for image.Decode

	"github.com/mosaic-agents/mosaic/internal/formats/picture"
)

// Providers refuse a whole request for one image that is too large, and would then refuse every later one.
const (
	// maxEdge is the longest side that is sent. Providers scale anything larger down themselves, or refuse it.
	maxEdge = 1568
	// maxBytes lets the twenty pictures that a conversation keeps fit in the smallest provider's request.
	maxBytes = 768 << 10
	// maxPixels bounds the memory that decoding takes.
	maxPixels = 50_000_000
)

// decoding has one large image in memory at a time.
var decoding sync.Mutex

// Fit keeps an image that is upright and within the limits as it is. It turns any other, and scales it down. Of an
// animation it takes the start.
func Fit(content []byte) (picture.Picture, error) {
	content = withoutBadOptionalChunks(content)
	config, _, err := image.DecodeConfig(bytes.NewReader(content))
	if err != nil {
		return picture.Picture{}, fmt.Errorf("it is damaged (%w)", err)
	}
	if pixels := int64(config.Width) * int64(config.Height); pixels > maxPixels || pixels == 0 {
		const text = "it has %d×%d pixels, and a picture may have from one to %d million"
		return picture.Picture{}, fmt.Errorf(text, config.Width, config.Height, maxPixels/1_000_000)
	}
	decoding.Lock()
	defer decoding.Unlock()
	whole, _, err := image.Decode(bytes.NewReader(content))
	if err != nil {
		return picture.Picture{}, fmt.Errorf("it is damaged (%w)", err)
	}
	turn := orientationOf(content)
	stored := image.Pt(config.Width, config.Height)
	p := picture.Picture{Content: content, Type: picture.TypeOf(content), Original: turn.size(stored)}
	p.Size = within(p.Original, maxEdge)
	isTaken := p.Type == picture.PNG || p.Type == picture.JPEG
	if isTaken && turn == upright && p.Size == p.Original && len(content) <= maxBytes {
		return p, nil
	}
	isPhoto := p.Type == picture.JPEG
	for {
		canvas := turn.apply(scaled(whole, turn.size(p.Size)))
		p.Content, p.Type, err = encode(canvas, isPhoto)
		if err != nil || len(p.Content) <= maxBytes {
			return p, err
		}
		p.Size = within(p.Size, max(p.Size.X, p.Size.Y)*3/4)
	}
}

func within(size image.Point, edge int) image.Point {
	longest := max(size.X, size.Y)
	if longest <= edge {
		return size
	}
	return image.Pt(max(1, size.X*edge/longest), max(1, size.Y*edge/longest))
}

// scaled lays an image on white, since a JPEG has no transparency.
func scaled(whole image.Image, size image.Point) *image.RGBA {
	canvas := image.NewRGBA(image.Rectangle{Max: size})
	draw.Draw(canvas, canvas.Rect, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(canvas, canvas.Rect, whole, whole.Bounds(), draw.Over, nil)
	return canvas
}

// encode prefers a PNG, in which small text stays sharp.
func encode(canvas image.Image, isPhoto bool) (content []byte, mediaType string, err error) {
	var out bytes.Buffer
	if !isPhoto {
		if err := png.Encode(&out, canvas); err != nil || out.Len() <= maxBytes {
			return out.Bytes(), picture.PNG, err
		}
		out.Reset()
	}
	err = jpeg.Encode(&out, canvas, &jpeg.Options{Quality: 85})
	return out.Bytes(), picture.JPEG, err
}
