package scale

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"slices"
	"testing"
)

// marked is black, with red in its first corner and green at the other end of its first row.
func marked(width, height int) image.Image {
	canvas := image.NewRGBA(image.Rect(0, 0, width, height))
	fill := func(area image.Rectangle, with color.RGBA) {
		draw.Draw(canvas, area, image.NewUniform(with), image.Point{}, draw.Src)
	}
	fill(canvas.Rect, color.RGBA{A: 255})
	fill(image.Rect(0, 0, width/2, height/2), color.RGBA{R: 255, A: 255})
	fill(image.Rect(width/2, 0, width, height/2), color.RGBA{G: 255, A: 255})
	return canvas
}

// cornersOf names the colours at the top left, the top right, the bottom left and the bottom right.
func cornersOf(t *testing.T, content []byte) (corners string) {
	seen, _, err := image.Decode(bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	last := seen.Bounds().Max.Sub(image.Pt(1, 1))
	for _, at := range []image.Point{{}, {X: last.X}, {Y: last.Y}, last} {
		switch red, green, _, _ := seen.At(at.X, at.Y).RGBA(); {
		case red > 0x8000:
			corners += "r"
		case green > 0x8000:
			corners += "g"
		default:
			corners += "."
		}
	}
	return corners
}

// exif has one tag, Orientation.
func exif(value byte) []byte {
	return slices.Concat([]byte("MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"), []byte{value}, make([]byte, 6))
}

func jpegWith(t *testing.T, stored image.Image, metadata []byte) []byte {
	var out bytes.Buffer
	if err := jpeg.Encode(&out, stored, nil); err != nil {
		t.Fatal(err)
	}
	segment := binary.BigEndian.AppendUint16([]byte{0xff, 0xe1}, uint16(8+len(metadata)))
	return slices.Insert(out.Bytes(), 2, slices.Concat(segment, []byte("Exif\x00\x00"), metadata)...)
}

func pngWith(t *testing.T, stored image.Image, metadata []byte) []byte {
	var out bytes.Buffer
	if err := png.Encode(&out, stored); err != nil {
		t.Fatal(err)
	}
	chunk := slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(metadata))), []byte("eXIf"), metadata)
	chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
	const afterHeader = 33
	return slices.Insert(out.Bytes(), afterHeader, chunk...)
}

func TestAPictureIsTurnedAsAViewerWould(t *testing.T) {
	stored := marked(64, 32)
	for value, want := range map[byte]string{
		1: "rg.. 64×32 pixels",
		2: "gr.. 64×32 pixels",
		3: "..gr 64×32 pixels",
		4: "..rg 64×32 pixels",
		5: "r.g. 32×64 pixels",
		6: ".r.g 32×64 pixels",
		7: ".g.r 32×64 pixels",
		8: "g.r. 32×64 pixels",
		9: "rg.. 64×32 pixels",
	} {
		for _, content := range [][]byte{jpegWith(t, stored, exif(value)), pngWith(t, stored, exif(value))} {
			p, err := Fit(content)
			if err != nil {
				t.Fatal(err)
			}
			if got := cornersOf(t, p.Content) + " " + p.String(); got != want {
				t.Errorf("%s with orientation %d: got %s, want %s", p.Type, value, got, want)
			}
		}
	}
}

func TestALargePhotoIsTurnedAndScaled(t *testing.T) {
	p, err := Fit(jpegWith(t, marked(3136, 64), exif(6)))
	if err != nil {
		t.Fatal(err)
	}
	if got := cornersOf(t, p.Content) + " " + p.String(); got != ".r.g 64×3136 pixels, shown at 32×1568" {
		t.Errorf("got %s", got)
	}
}

func TestAPhotoWithDamagedMetadataIsShownAsItIsStored(t *testing.T) {
	for length := range 18 {
		content := jpegWith(t, marked(64, 32), exif(6)[:length])
		if p, err := Fit(content); err != nil || !bytes.Equal(p.Content, content) {
			t.Errorf("with %d bytes of it: got %s, and %v", length, p, err)
		}
	}
}
