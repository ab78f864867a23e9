package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"
)

// The ways out of a refusal.
const (
	restoreOrCut = "restore the file from a backup, or adopt a copy that ends before that line"
	chooseAFile  = "choose a .jsonl file that Pi wrote, usually under ~/.pi/agent/sessions"
)

// object holds JSON values as they were written, so that what Import does not know survives it.
type object map[string]json.RawMessage

// text returns "" for anything but a string.
func (o object) text(key string) (s string) {
	_ = json.Unmarshal(o[key], &s)
	return s
}

// object returns nil for anything but an object.
func (o object) object(key string) (inner object) {
	_ = json.Unmarshal(o[key], &inner)
	return inner
}

func (o object) set(key string, value any) { o[key] = encode(value) }

// entry is a line of a plain Pi's session.
type entry struct {
	line             int
	kind, id, parent string
	version          int // of a header
	fields           object
}

func refuse(line int, fault, wayOut string) error {
	return fmt.Errorf("line %d of the session %s: %s", line, fault, wayOut)
}

// parse refuses whatever Pi would skip or guess at. In what it returns, IDs are
// unique and each parent comes before its children.
func parse(original []byte) (header *entry, entries []*entry, err error) {
	if len(original) > MaxImportBytes {
		return nil, nil, fmt.Errorf(
			"the session is larger than %d MiB: have Pi summarize it, and give the summary to a fresh conversation",
			MaxImportBytes>>20)
	}
	lines := bytes.Split(bytes.TrimRight(bytes.TrimPrefix(original, []byte("\uFEFF")), " \t\r\n"), []byte("\n"))
	lineOf := map[string]int{}
	for i, line := range lines {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		e := &entry{line: i + 1}
		whole := utf8.Valid(line) && json.Unmarshal(line, &e.fields) == nil
		e.kind = e.fields.text("type")
		e.id = e.fields.text("id")
		e.parent = e.fields.text("parentId")
		switch {
		case header == nil:
			header = e
			err = e.checkHeader()
		case !whole && i == len(lines)-1:
			err = refuse(e.line, "is cut short",
				"if Pi is still running, quit it and try again; otherwise adopt a copy without that line")
		case !whole || e.kind == "" || e.id == "":
			err = refuse(e.line, "is not a session entry", restoreOrCut)
		case e.kind == "session":
			err = refuse(e.line, "is a second header", "split the file there, and adopt one part")
		case lineOf[e.id] != 0:
			err = refuse(e.line, fmt.Sprintf("repeats the ID of line %d", lineOf[e.id]), restoreOrCut)
		case e.parent == "" && string(e.fields["parentId"]) != "null":
			err = refuse(e.line, "does not say which entry is its parent", restoreOrCut)
		default:
			lineOf[e.id] = e.line
			entries = append(entries, e)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if header == nil {
		return nil, nil, errors.New("the session is empty, without even a header on line 1: " + chooseAFile)
	}
	for _, e := range entries {
		switch at := lineOf[e.parent]; {
		case e.parent != "" && at == 0:
			return nil, nil, refuse(e.line, "names a parent that is missing", restoreOrCut)
		case at >= e.line:
			problem := fmt.Sprintf("names line %d as its parent, so the entries form a cycle or are out of order", at)
			return nil, nil, refuse(e.line, problem, restoreOrCut)
		}
	}
	return header, entries, nil
}

func (e *entry) checkHeader() error {
	e.version = 1
	version, stated := e.fields["version"]
	plainID, _ := regexp.MatchString(`^[A-Za-z0-9][\w.-]{0,127}$`, e.id) // the pattern is valid
	switch {
	case e.kind != "session" || !plainID || stated && json.Unmarshal(version, &e.version) != nil:
		return refuse(e.line, "is not a session header", chooseAFile)
	case e.version < 2:
		return refuse(e.line, fmt.Sprintf("is a header of format %d", e.version),
			"open a copy once with `pi --session COPY`, which upgrades it, and adopt that")
	case e.version > FormatVersion:
		return refuse(e.line, fmt.Sprintf("is a header of format %d", e.version),
			"only formats 2 and 3 can be adopted, so upgrade Mosaic or start a fresh conversation")
	}
	return nil
}
