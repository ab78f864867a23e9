package strict

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/schemas"
)

func request(operation, parameters string) string {
	return `{"requestVersion":1,"requestId":"3f2b8c1e-5d4a-4b6c-9e7f-0a1b2c3d4e5f","operation":"` + operation +
		`","scope":{"kind":"system"},"expectedRefs":[],"assignmentRef":null,"parameters":` + parameters + `}`
}

func list(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func members(n int) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(`"k%d":0`, i)
	}
	return "{" + strings.Join(parts, ",") + "}"
}

// arguments puts a value where the schema takes any.
func arguments(value string) string {
	return request("command.execute", `{"executionId":"e","generation":1,"profile":"p","arguments":{"a":`+value+`}}`)
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

var plain = request("work.read", `{"view":"records"}`)

var malformed = []struct{ name, frame, pointer, problem string }{
	{"nothing", " \n", "", "empty"},
	{"a duplicate key", request("work.read", `{"view":"records","view":"tasks"}`), "/parameters/view", "duplicate"},
	{
		"a duplicate key in another spelling",
		request("work.read", `{"view":"records","\u0076iew":"tasks"}`),
		"/parameters/view",
		"duplicate",
	},
	{"a duplicate key in free-form arguments", arguments(`{"b":1,"b":2}`), "/parameters/arguments/a/b", "duplicate"},
	{"a key in another case", request("work.read", `{"View":"records"}`), "/parameters/View", "unknown field"},
	{
		"an unknown key with a slash and a quote",
		request("work.read", `{"view":"records","a/'b":1}`),
		"/parameters/a~1'b",
		`unknown field "a/'b"`,
	},
	{"an actor", `{"actor":{"kind":"human","id":"owner"},` + plain[1:], "/actor", "unknown field"},
	{"NaN", arguments("NaN"), "/parameters/arguments/a", "invalid character"},
	{"infinity", arguments("-Infinity"), "/parameters/arguments/a", "invalid character"},
	{"a number that overflows", arguments("1e999"), "/parameters/arguments/a", "too large"},
	{"a number with a million digits", arguments(strings.Repeat("9", 1e6)), "/parameters/arguments/a", "too large"},
	{"bad UTF-8", arguments("\"\xff\""), "/parameters/arguments/a", "UTF-8"},
	{"half a surrogate pair", arguments(`"\ud800"`), "/parameters/arguments/a", "surrogate"},
	{"a byte order mark", "\uFEFF" + plain, "", "invalid character"},
	{"a second document", plain + plain, "", "more follows"},
	{"a cut document", plain[:len(plain)-1], "", "unexpected EOF"},
	{"a list for a document", "[]", "", "expected object"},
	{"nesting past the limit", arguments(nested(schemas.MaxDepth - 2)), "/parameters/arguments/a/0", "nested"},
	{"a mebibyte of nesting", strings.Repeat("[", schemas.MaxFrameBytes), "/0/0", "nested"},
	{"one byte too many", plain + strings.Repeat(" ", schemas.MaxFrameBytes+1-len(plain)), "", "over 1 MiB"},
	{"a list of 1,025", arguments(list("0", 1025)), "/parameters/arguments/a/1024", "more than 1024"},
	{"an object of 1,025", arguments(members(1025)), "/parameters/arguments/a/k1024", "more than 1024"},
	{
		"a huge unknown key",
		request("work.read", `{"view":"records","`+strings.Repeat("k", 1e6)+`":1}`),
		"/parameters/kkk",
		"unknown field",
	},
	{"a fault in each of 400,000 items", bundleOf(list("0", 1024), 400), "/parameters/bundle/records/", "values"},
	{"a fault in each of 19,000 items", bundleOf(list("{}", 1000), 19), "/parameters/bundle/records/0", "missing"},
}

func bundleOf(dependencies string, records int) string {
	record := `{"kind":"task","payload":{"dependencies":` + dependencies + `}}`
	return request("policy.explain", `{"agentId":"a","operation":"file.read","bundle":{"definitions":[],"records":`+list(record, records)+`}}`)
}

// Work is measured in bytes allocated, which unlike time does not depend on the machine's load.
func TestMalformedFramesAreRefusedCheaplySayingWhere(t *testing.T) {
	if _, err := Decode[schemas.Request]([]byte(plain)); err != nil {
		t.Fatal(err)
	}
	for _, c := range malformed {
		t.Run(c.name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Decode[schemas.Request]([]byte(c.frame))
			runtime.ReadMemStats(&after)
			fault, ok := errors.AsType[*Error](err)
			if !ok || !strings.HasPrefix(fault.Pointer, c.pointer) || !strings.Contains(fault.Problem, c.problem) || len(err.Error()) > 1000 {
				t.Errorf("got %.1100v, want a short %q at %q", err, c.problem, c.pointer)
			}
			if spent := (after.TotalAlloc - before.TotalAlloc) >> 20; spent > 200 {
				t.Errorf("refusing it took %d MiB", spent)
			}
		})
	}
}

func TestFramesAtEachLimitAreTaken(t *testing.T) {
	for name, frame := range map[string]string{
		"size":    plain + strings.Repeat(" ", schemas.MaxFrameBytes-len(plain)),
		"depth":   arguments(nested(schemas.MaxDepth - 3)),
		"list":    arguments(list("0", 1024)),
		"members": arguments(members(1024)),
	} {
		if _, err := Decode[schemas.Request]([]byte(frame)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestPathLimitCountsBytesNotCharacters(t *testing.T) {
	longest := schemas.Path(strings.Repeat("é", 2048))
	if err := Check(longest); err != nil {
		t.Error(err)
	}
	if Check(longest+"a") == nil {
		t.Error("a path of 4,097 bytes was taken")
	}
}

func TestASuppliedSchemaCannotLoadAnother(t *testing.T) {
	if _, err := Compile([]byte(`{"$ref": "other.json"}`)); err == nil || !strings.Contains(err.Error(), "may not refer") {
		t.Fatalf("got %v", err)
	}
}

func FuzzDecodeRequest(f *testing.F) {
	for _, e := range examples(f) {
		if e.root == "Request" && !e.rejected {
			f.Add(encode(f, e.document))
		}
	}
	for _, c := range malformed {
		if len(c.frame) < 1000 {
			f.Add([]byte(c.frame))
		}
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		decoded, err := Decode[schemas.Request](frame)
		if err != nil {
			if _, located := errors.AsType[*Error](err); !located || !utf8.ValidString(err.Error()) {
				t.Fatalf("the fault is not a printable *Error: %q", err)
			}
			return
		}
		// What is taken has one identity, however it was spelt.
		first, err := schemas.Fingerprint(decoded)
		if err != nil {
			t.Fatal(err)
		}
		respelt, _ := json.Marshal(decoded)
		again, err := Decode[schemas.Request](respelt)
		if second, _ := schemas.Fingerprint(again); err != nil || first != second {
			t.Fatalf("%s changed on its way through: %v", frame, err)
		}
	})
}

func TestAnIDIsValidExactlyIfTheSchemaSaysSo(t *testing.T) {
	ids := []schemas.ID{"", "é", schemas.ID(strings.Repeat("a", 64)), schemas.ID(strings.Repeat("a", 65))}
	for r := range rune(128) {
		c := schemas.ID(r)
		ids = append(ids, c, "a"+c, "a"+c+"a")
	}
	for _, id := range ids {
		if err := Check(id); id.Valid() != (err == nil) {
			t.Errorf("%q: Valid is %t, and the schema says %v", id, id.Valid(), err)
		}
	}
}
