package schemas

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// ID names an object. Objects that the runtime makes have a lower-case UUID v4.
//
//schema:with {"pattern": "^[a-z0-9][a-z0-9._-]{0,63}$"}
type ID string

// NewID returns a random UUID v4.
func NewID() ID {
	var b [16]byte
	rand.Read(b[:])
	b[6] = b[6]&0x0f | 0x40 // a UUID's version
	b[8] = b[8]&0x3f | 0x80 // and its variant
	return ID(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
}

// Valid reports whether id has the schema's form. It spares the CLI the time that a validator takes to load.
func (id ID) Valid() bool {
	const lettersAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789"
	if id == "" || len(id) > 64 || !strings.Contains(lettersAndDigits, string(id[:1])) {
		return false
	}
	return strings.Trim(string(id), lettersAndDigits+"._-") == ""
}

// Short abbreviates a UUID for display and leaves a chosen name whole.
func (id ID) Short() string {
	if len(id) == 36 && id[8] == '-' && id[13] == '-' {
		return string(id[:8])
	}
	return string(id)
}

// RequestID is the UUID v4 that a client gives a request, and repeats when it retries.
//
//schema:with {"pattern": "^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$"}
type RequestID string

// Revision counts the published copies of an object, from 1.
//
//schema:with {"minimum": 1, "maximum": 9007199254740991}
type Revision int64

// Time is a UTC instant to the millisecond. It is never evidence of order.
//
//schema:with {"format": "mosaic-utc-time"}
type Time string

const timeLayout = "2006-01-02T15:04:05.000Z"

// At converts t, dropping what is finer than a millisecond.
func At(t time.Time) Time { return Time(t.UTC().Format(timeLayout)) }

// Time returns the instant, or the zero time if t is not valid.
func (t Time) Time() time.Time {
	parsed, _ := time.Parse(timeLayout, string(t)) // one that is not valid gives the zero time
	return parsed
}

// Valid reports whether t has the exact form and names a day that exists.
func (t Time) Valid() bool { return At(t.Time()) == t }

// Path is a slash-separated path inside a workspace. One with a backslash, a control or format character, or bytes
// that are not UTF-8 is given whole in double quotes, with Go's escapes.
//
//schema:with {"format": "mosaic-relative-path"}
type Path string

// NeedsEscapes reports whether a name can be in a [Path] only in quotes.
func NeedsEscapes(name string) bool {
	return !utf8.ValidString(name) ||
		strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.In(r, unicode.Cc, unicode.Cf) })
}

// PathOf returns the path for a name as the file system has it.
func PathOf(name string) Path {
	if NeedsEscapes(name) {
		return Path(strconv.Quote(name))
	}
	return Path(name)
}

// Name reverses [PathOf]. Only a quoted path has a backslash, so no other is mistaken for one.
func (p Path) Name() string {
	if strings.Contains(string(p), `\`) {
		if name, err := strconv.Unquote(string(p)); err == nil {
			return name
		}
	}
	return string(p)
}

// Valid reports whether p is as [PathOf] gives it, for a name of at most 4,096 bytes with no NUL and no empty, dot or
// parent component. It says nothing about symbolic links.
func (p Path) Valid() bool {
	s := p.Name()
	if len(s) > 4096 || strings.ContainsRune(s, 0) || PathOf(s) != p {
		return false
	}
	for part := range strings.SplitSeq(s, "/") {
		if part == "" || part == "." || part == ".." {
			return false
		}
	}
	return true
}

// Within reports whether p is dir or lies below it. The empty path stands for the workspace root.
func (p Path) Within(dir Path) bool {
	return dir == "" || p == dir || strings.HasPrefix(p.Name(), dir.Name()+"/")
}

// Label is a display name. It identifies nothing.
//
//schema:with {"minLength": 1, "maxLength": 256}
type Label string

// Text is prose by a person or an agent. It is data wherever it is shown.
//
//schema:with {"pattern": "\\S", "maxLength": 131072}
type Text string

// ActorKind says what sort of principal acted.
type ActorKind string

// The kinds of principal.
const (
	Human   ActorKind = "human"
	Agent   ActorKind = "agent"
	Service ActorKind = "service"
)

// Actor is a principal as its channel proved it. A request never names its own.
type Actor struct {
	Kind ActorKind `json:"kind"`
	ID   ID        `json:"id"`
}

func (a Actor) String() string { return string(a.Kind) + ":" + string(a.ID) }
