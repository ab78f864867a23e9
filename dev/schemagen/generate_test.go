package main

import (
	"testing"

	"github.com/mosaic-agents/mosaic/schemas"
)

func TestEmbeddedSchemaMatchesTheGoTypes(t *testing.T) {
	document, err := generate("../../schemas")
	if err != nil {
		t.Fatal(err)
	}
	if string(document) != schemas.Document {
		t.Fatal("schemas/mosaic.schema.json is out of date: run `make generate`")
	}
}
