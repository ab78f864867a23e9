// Package picture makes an image fit to be shown to a model. It is not API.
package picture

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // for image.Decode
)

// Providers refuse a whole request for one image that is too large, and would then refuse every later one.
const (
	// MaxEdge is the longest side that is sent. Providers scale anything larger down themselves, or refuse it.
	MaxEdge = 1568
	// MaxBytes lets the twenty pictures that a conversation keeps fit in the smallest provider's request.
	MaxBytes = 768 << 10
	// maxPixels bounds the memory that decoding takes.
	maxPixels = 50_000_000
)

const (
	pngType  = "image/png"
	jpegType = "image/jpeg"
)

// TypeOf gives the media type of a PNG, JPEG, GIF or WebP image, and "" for any other content.
func TypeOf(content []byte) string {
	found := http.DetectContentType(content)
	if slices.Contains([]string{pngType, jpegType, "image/gif", "image/webp"}, found) {
		return found
	}
	return ""
}

// Picture is a PNG or a JPEG that is whole, and within the limits.
type Picture struct {
	Content []byte
	Type    string
	// Size is its own, and Original that of the image that it was made from.
	Size, Original image.Point
}

// String says how large it is.
func (p Picture) String() string {
	size := fmt.Sprintf("%d×%d pixels", p.Original.X, p.Original.Y)
	if p.Size != p.Original {
		size += fmt.Sprintf(", shown at %d×%d", p.Size.X, p.Size.Y)
	}
	return size
}

// decoding has one large image in memory at a time.
var decoding sync.Mutex

// Fit keeps an image that is within the limits as it is, and scales any other down. Of an animation it takes the start.
func Fit(content []byte) (Picture, error) {
	config, _, err := image.DecodeConfig(bytes.NewReader(content))
	if err != nil {
		return Picture{}, fmt.Errorf("it is damaged (%w)", err)
	}
	p := Picture{Content: content, Type: TypeOf(content), Original: image.Pt(config.Width, config.Height)}
	if pixels := int64(config.Width) * int64(config.Height); pixels > maxPixels || pixels == 0 {
		const text = "it has %d×%d pixels, and a picture may have from one to %d million"
		return Picture{}, fmt.Errorf(text, config.Width, config.Height, maxPixels/1_000_000)
	}
	decoding.Lock()
	defer decoding.Unlock()
	whole, _, err := image.Decode(bytes.NewReader(content))
	if err != nil {
		return Picture{}, fmt.Errorf("it is damaged (%w)", err)
	}
	p.Size = within(p.Original, MaxEdge)
	if p.Size == p.Original && len(content) <= MaxBytes && (p.Type == pngType || p.Type == jpegType) {
		return p, nil
	}
	for isPhoto := p.Type == jpegType; ; p.Size = within(p.Size, max(p.Size.X, p.Size.Y)*3/4) {
		if err := p.encode(scaled(whole, p.Size), isPhoto); err != nil || len(p.Content) <= MaxBytes {
			return p, err
		}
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
func scaled(whole image.Image, size image.Point) image.Image {
	canvas := image.NewRGBA(image.Rectangle{Max: size})
	draw.Draw(canvas, canvas.Rect, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(canvas, canvas.Rect, whole, whole.Bounds(), draw.Over, nil)
	return canvas
}

// encode prefers a PNG, in which small text stays sharp.
func (p *Picture) encode(canvas image.Image, isPhoto bool) (err error) {
	var out bytes.Buffer
	if !isPhoto {
		p.Type = pngType
		err = png.Encode(&out, canvas)
	}
	if isPhoto || out.Len() > MaxBytes {
		out.Reset()
		p.Type = jpegType
		err = jpeg.Encode(&out, canvas, &jpeg.Options{Quality: 85})
	}
	p.Content = out.Bytes()
	return err
}
