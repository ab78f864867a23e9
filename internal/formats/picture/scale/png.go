package scale

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"unicode"
)

const (
	pngSignature = "\x89PNG\r\n\x1a\n"
	// A chunk has its length, its name, its data, and a checksum of the last two. All but the data take four bytes.
	chunkFrame = 12
)

// withoutBadOptionalChunks drops from a PNG each optional chunk, such as a colour profile, whose checksum is wrong.
// Browsers show such a file, and Go's decoder refuses it. Any other content stays as it is.
func withoutBadOptionalChunks(content []byte) []byte {
	rest, isPNG := bytes.CutPrefix(content, []byte(pngSignature))
	if !isPNG {
		return content
	}
	kept := []byte(pngSignature)
	for len(rest) >= chunkFrame {
		size := int64(binary.BigEndian.Uint32(rest)) + chunkFrame
		if size > int64(len(rest)) {
			break
		}
		chunk := rest[:size]
		isOptional := unicode.IsLower(rune(chunk[4]))
		isSound := crc32.ChecksumIEEE(chunk[4:size-4]) == binary.BigEndian.Uint32(chunk[size-4:])
		if isSound || !isOptional {
			kept = append(kept, chunk...)
		}
		rest = rest[size:]
	}
	return append(kept, rest...)
}
