package relay

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/engine/relay/answer"
	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
)

// pictureStarts begin the base64 of an image in a request. In the text of a message, their quotes would be escaped.
var pictureStarts = []string{`:"data:image/`, `"data":"iVBORw0KGgo`, `"data":"/9j/`}

// pictureTokens is about what a large picture counts for, however many bytes it has.
const pictureTokens = 2500

// weightOf gives a request's size in bytes of text, and counts its pictures.
func weightOf(body []byte) (size int64, pictures int) {
	size = int64(len(body))
	for _, start := range pictureStarts {
		for _, after := range bytes.Split(body, []byte(start))[1:] {
			pictures++
			size += pictureTokens*answer.BytesPerToken - int64(max(0, bytes.IndexByte(after, '"')))
		}
	}
	return size, pictures
}

// refusesPictures finds an error that is about an image, which would fail every later request too.
var refusesPictures = lazy.Regexp(`(?i)image|vision|multi-?modal|mmproj`)

// withoutPictures puts a note in the place of each image, at any depth of a request's messages.
func withoutPictures(value jsontext.Value, note string) jsontext.Value {
	switch value.Kind() {
	case '[':
		elements := decode[[]jsontext.Value](value)
		for i := range elements {
			elements[i] = withoutPictures(elements[i], note)
		}
		return encode(elements)
	case '{':
		members := decode[fields](value)
		if kind := members.text("type"); slices.Contains([]string{"image", "image_url", "input_image"}, kind) {
			textKind := map[bool]string{true: "input_text", false: "text"}[kind == "input_image"]
			return encode(fields{"type": encode(textKind), "text": encode(note)})
		}
		for _, name := range []string{"messages", "input", "content", "output"} {
			if members[name].Kind() == '[' {
				members[name] = withoutPictures(members[name], note)
			}
		}
		return encode(members)
	default:
		return value
	}
}
