package mcpjson

import (
	"fmt"
	"strings"
	"testing"
)

var here = Surroundings{Folder: "/repo", Lookup: func(name string) (string, bool) {
	value, ok := map[string]string{
		"KEY": "/s3cret", "DB": "postgres://u:p@db", "HOME": "/home/me", "BASE": "https://a.example", "EMPTY": "",
	}[name]
	return value, ok
}}

func only(t *testing.T, entry string) Server {
	t.Helper()
	servers, err := Parse([]byte(`{"mcpServers": {"one": `+entry+`}}`), here)
	if err != nil {
		t.Fatal(err)
	}
	return servers[0]
}

func expect(t *testing.T, want string, got ...any) {
	t.Helper()
	if text := strings.TrimSpace(fmt.Sprintln(got...)); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func TestWhatEditorsWriteIsRead(t *testing.T) {
	const file = "\uFEFF// top\r\n{/* a \"b\" */\"servers\": {\r\n" +
		`"a": {"url": "https://a.example/*x*/", "gallery": true,}, // c` + "\r\n" +
		`"b": {"command": "x", "args": ["\"//", ",]", 80, /**/], "disabled": true},},}`
	servers, err := Parse([]byte(file), here)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, `https://a.example/*x*/ [gallery] [x "// ,] 80] true`,
		servers[0].URL, servers[0].Ignored, servers[1].Command, servers[1].Disabled)
}

func TestNoValueThatMayBeSecretEntersACommandOrAURL(t *testing.T) {
	s := only(t, `{"command": "${HOME}/x",
		"args": ["${workspaceFolder}", "${HOME}", "-k=${env:KEY}", "${DB}", "${EMPTY:-d}"],
		"env": {"A": "${NONE:-a}", "API_KEY": "written", "B": "${KEY}"}}`)
	expect(t, "<nil> [/home/me/x /repo /home/me -k=${KEY} ${DB} d] [KEY DB]", s.Problem, s.Command, s.InArguments)
	expect(t, "map[A:a API_KEY:written B:/s3cret DB:postgres://u:p@db KEY:/s3cret] [KEY HOME DB]", s.Env, s.Variables)
	expect(t, "[A=${NONE:-a} API_KEY=(a value in the file) B=${KEY}]", s.Settings)

	s = only(t, `{"type": "http", "url": "${BASE}/mcp?k=${KEY}", "headers": {"x-key": "${DB}"}}`)
	expect(t, "https://a.example/mcp?k=${KEY} map[KEY:/s3cret] map[X-Key:postgres://u:p@db]", s.URL, s.InURL, s.Headers)
}

func TestAFaultyEntryHasAProblemOfItsOwn(t *testing.T) {
	for entry, says := range map[string]string{
		`{"type": "sse", "url": "https://a.example"}`:                 `"sse"`,
		`{"type": "ws", "url": "wss://a.example"}`:                    "neither stdio nor http",
		`{"command": "x", "url": "u"}`:                                "both",
		`{"type": "http", "command": "x"}`:                            "needs a command",
		`null`:                                                        "needs a command",
		`[]`:                                                          "not an object",
		`{"command": "x", "args": "y"}`:                               `"args" has the wrong type`,
		`{"command": "x", "args": [{}]}`:                              "not text",
		`{"command": "x", "args": ["\u0000"]}`:                        "NUL",
		`{"command": "x", "args": ["${NONE}"]}`:                       "NONE, which is not set",
		`{"command": "x", "args": ["${input:key}"]}`:                  "not a variable",
		`{"command": "x", "env": {"A B": ""}}`:                        "not a variable's name",
		`{"command": "x", "args": ["${DB}"], "env": {"DB": "other"}}`: "rename one",
	} {
		if problem := fmt.Sprint(only(t, entry).Problem); !strings.Contains(problem, says) {
			t.Errorf("%s: got %s, want %s", entry, problem, says)
		}
	}
}

func TestAFaultyFileIsRefused(t *testing.T) {
	many := `{"servers": {`
	for i := range maxServers + 1 {
		many += fmt.Sprintf(`"s%d": {},`, i)
	}
	for file, says := range map[string]string{
		"":                                "is not JSON",
		"/*\n*/{\n\"servers\": nope}":     "line 3",
		`{"a": "\`:                        "is not JSON",
		`{"servers": {"a": {}, "a": {}}}`: "duplicate",
		`{"servers": []}`:                 "lists no servers",
		many + "}}":                       "more than 64",
	} {
		if _, err := Parse([]byte(file), here); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("%.40q: got %v, want %s", file, err, says)
		}
	}
}
