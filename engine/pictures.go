package engine

import (
	"slices"

	"github.com/mosaic-agents/mosaic/internal/formats/picture"
)

// Sees reports whether the model takes images.
func (e *Engine) Sees() bool { return slices.Contains(e.model.Input, "image") }

// image is a picture as a part of one of Pi's messages.
type image struct {
	Type     string `json:"type"`
	Data     []byte `json:"data"`
	MimeType string `json:"mimeType"`
}

func imagesOf(pictures []picture.Picture) []image {
	images := []image{}
	for _, p := range pictures {
		images = append(images, image{Type: "image", Data: p.Content, MimeType: p.Type})
	}
	return images
}
