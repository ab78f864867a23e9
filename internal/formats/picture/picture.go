// Package picture describes an image as a model is shown it. It is not API.
package picture

import (
	"fmt"
	"image"
	"net/http"
	"slices"
)

// The media types that every provider takes.
const (
	PNG  = "image/png"
	JPEG = "image/jpeg"
)

// TypeOf gives the media type of a PNG, JPEG, GIF or WebP image, and "" for any other content.
func TypeOf(content []byte) string {
	found := http.DetectContentType(content)
	if slices.Contains([]string{PNG, JPEG, "image/gif", "image/webp"}, found) {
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
