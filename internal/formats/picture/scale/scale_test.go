package scale

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/gif"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/internal/formats/picture"
)

func encoded(t *testing.T, width, height int, noisy bool) []byte {
	canvas := image.NewRGBA(image.Rect(0, 0, width, height))
	random := rand.New(rand.NewPCG(1, 2))
	for i := range canvas.Pix {
		canvas.Pix[i] = 255
		if noisy && i%4 != 3 {
			canvas.Pix[i] = byte(random.Uint32())
		}
	}
	var out bytes.Buffer
	if err := png.Encode(&out, canvas); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestWhateverFitsIsWithinTheLimits(t *testing.T) {
	var animation bytes.Buffer
	if err := gif.Encode(&animation, image.NewGray(image.Rect(0, 0, 9, 5)), nil); err != nil {
		t.Fatal(err)
	}
	for want, content := range map[string][]byte{
		"image/png 40×30 pixels":                   encoded(t, 40, 30, true),
		"image/png 9×5 pixels":                     animation.Bytes(),
		"image/png 9000×2 pixels, shown at 1568×1": encoded(t, 9000, 2, false),
		"image/jpeg 700×700 pixels":                encoded(t, 700, 700, true),
		"image/jpeg 1200×1200 pixels, shown at":    encoded(t, 1200, 1200, true),
	} {
		p, err := Fit(content)
		if err != nil {
			t.Fatal(err)
		}
		config, _, err := image.DecodeConfig(bytes.NewReader(p.Content))
		fits := len(p.Content) <= maxBytes && image.Pt(config.Width, config.Height) == p.Size && picture.TypeOf(p.Content) == p.Type
		if got := p.Type + " " + p.String(); err != nil || !fits || !strings.HasPrefix(got, want) {
			t.Errorf("want %s, got %s of %d bytes (%v)", want, got, len(p.Content), err)
		}
	}
}

// The picture that MCP's reference server sends is such a one.
func TestAWrongChecksumSpoilsAPNGOnlyInAChunkThatItNeeds(t *testing.T) {
	whole := encoded(t, 40, 30, true)
	const afterHeader = 33
	with := func(chunk string) []byte {
		return slices.Concat(whole[:afterHeader], []byte("\x00\x00\x00\x03"+chunk+"abcBAD!"), whole[afterHeader:])
	}
	if p, err := Fit(with("iCCP")); err != nil || !bytes.Equal(p.Content, whole) {
		t.Errorf("with a bad profile: %d bytes for %d, %v", len(p.Content), len(whole), err)
	}
	if _, err := Fit(with("PLTE")); err == nil {
		t.Error("a bad palette was taken")
	}
}

func TestWhatAProviderWouldRefuseIsRefusedHere(t *testing.T) {
	whole := encoded(t, 40, 30, true)
	bomb := bytes.Clone(whole)
	binary.BigEndian.PutUint32(bomb[16:], 60000)
	binary.BigEndian.PutUint32(bomb[20:], 60000)
	binary.BigEndian.PutUint32(bomb[29:], crc32.ChecksumIEEE(bomb[12:29]))
	for want, content := range map[string][]byte{"damaged": whole[:len(whole)/2], "60000×60000": bomb} {
		if _, err := Fit(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if found := picture.TypeOf([]byte(`<svg xmlns="http://www.w3.org/2000/svg"/>`)); found != "" {
		t.Errorf("a drawing that may hold a script counts as %s", found)
	}
}
