package tools

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
)

var (
	executes = []schemas.Operation{schemas.OpCommandExecute}
	reads    = []schemas.Operation{schemas.OpFileRead}
	writes   = []schemas.Operation{schemas.OpFileRead, schemas.OpFileChange}
)

// standard are the tools for commands and files. Their names and parameters are Pi's, because models are used to them.
var standard = []tool{
	{
		name: "bash",
		description: "Run a bash script in /workspace, and get its stdout and stderr together. " +
			"Each call starts a new shell with no input, so the working directory and variables do not carry over, " +
			"and what the script starts ends with the call, unless you set background. Of long output you get the start and the end; " +
			"to see the middle, filter it or send it to a file.",
		parameters: `{"type": "object", "required": ["command"], "properties": {
			"command": {"type": "string", "description": "The script"},
			"timeout": {"type": "number", "description": "Time limit in seconds, if the default one does not suit"},
			"background": {"type": "boolean", "description": "Leave it running, as for a dev server, until you end your turn. Later commands reach it on localhost. Use no &"}}}`,
		needs:     executes,
		onlyFor:   func(a Agent) bool { return a.Shell },
		arguments: func() arguments { return new(bashArguments) },
	},
	{
		name: "read",
		description: "Read a text file, or look at a PNG, JPEG, GIF or WebP picture. " +
			"One call returns at most 2000 lines or 50 KiB, " +
			"and ends with the offset to continue from if there is more. " +
			"Like ls, find and grep, it also takes an absolute path, as of a dependency's source.",
		parameters: `{"type": "object", "required": ["path"], "properties": {
			"path": {"type": "string", "description": "The file, relative to /workspace"},
			"offset": {"type": "number", "description": "The first line to return, counting from 1"},
			"limit": {"type": "number", "description": "The most lines to return"}}}`,
		needs:     reads,
		arguments: func() arguments { return new(readArguments) },
	},
	{
		name: "write",
		description: "Create a file, with any missing folders, or replace all of one. " +
			"A file that exists keeps its encoding and line endings. To change part of a file, use edit.",
		parameters: `{"type": "object", "required": ["path", "content"], "properties": {
			"path": {"type": "string", "description": "The file, relative to /workspace"},
			"content": {"type": "string", "description": "The whole new content"}}}`,
		needs:     writes,
		arguments: func() arguments { return new(writeArguments) },
	},
	{
		name: "edit",
		description: "Replace passages of one file. Every oldText is looked up in the file as it was before this " +
			"call, " +
			"must occur there exactly once, and must not overlap another. Either all the edits are made or none is. " +
			"Put all your changes to a file in one call, and quote only enough to be unique. Line endings are kept.",
		parameters: `{"type": "object", "required": ["path", "edits"], "properties": {
			"path": {"type": "string", "description": "The file, relative to /workspace"},
			"edits": {"type": "array", "description": "The replacements", "items": {
				"type": "object", "required": ["oldText", "newText"], "properties": {
					"oldText": {"type": "string", "description": "The passage as it stands, with its indentation"},
					"newText": {"type": "string", "description": "What takes its place; empty to delete it"}}}}}}`,
		needs:     writes,
		arguments: func() arguments { return new(editArguments) },
		reshape:   reshapeEdits,
	},
	{
		name: "ls",
		description: "List one folder in alphabetical order, hidden names included. Folders end in a slash. " +
			"An unusual name is shown in double quotes with escapes, and any tool takes it so.",
		parameters: `{"type": "object", "properties": {
			"path": {"type": "string", "description": "The folder; /workspace if left out"},
			"limit": {"type": "number", "description": "The most names to return; 500 if left out"}}}`,
		needs:     reads,
		arguments: func() arguments { return new(lsArguments) },
	},
	{
		name:        "find",
		description: "Find files by name, at any depth. The paths returned are relative to /workspace.",
		parameters: `{"type": "object", "required": ["pattern"], "properties": {
			"pattern": {"type": "string", "description": "A glob, such as *.go or src/**/*_test.py"},
			"path": {"type": "string", "description": "The folder to search; /workspace if left out"},
			"limit": {"type": "number", "description": "The most paths to return; 1000 if left out"}}}`,
		needs:     reads,
		arguments: func() arguments { return new(findArguments) },
	},
	{
		name: "grep",
		description: "Search inside files. Each match is returned as path:line: text, " +
			"with paths relative to /workspace and very long lines shortened.",
		parameters: `{"type": "object", "required": ["pattern"], "properties": {
			"pattern": {"type": "string", "description": "A regular expression, matched against each line"},
			"path": {"type": "string", "description": "The file or folder to search; /workspace if left out"},
			"glob": {"type": "string", "description": "Search only files that match this glob, such as *.go"},
			"ignoreCase": {"type": "boolean", "description": "Match upper and lower case alike"},
			"literal": {"type": "boolean", "description": "Take the pattern as plain text"},
			"context": {"type": "number", "description": "How many lines to show on each side of a match"},
			"limit": {"type": "number", "description": "The most matches to return; 100 if left out"}}}`,
		needs:     reads,
		arguments: func() arguments { return new(grepArguments) },
	},
}

// standardIn describes the standard tools to an agent that starts in a folder.
func standardIn(folder schemas.Path) []tool {
	start := absolute(folder.Name(), "")
	quoted, _ := jsontext.AppendQuote(nil, shown(start)) // what is shown is UTF-8
	inJSON := string(quoted[1 : len(quoted)-1])
	described := slices.Clone(standard)
	for i, t := range described {
		described[i].description = strings.ReplaceAll(t.description, sandbox.WorkspacePath, shown(start))
		described[i].parameters = strings.ReplaceAll(t.parameters, sandbox.WorkspacePath, inJSON)
	}
	return described
}

// Subject returns the command, path or pattern of a call, or "" if the tool is not a standard one.
func Subject(tool string, encoded []byte) string {
	for _, t := range standard {
		if args := t.arguments(); t.name == tool && json.Unmarshal(encoded, args, json.MatchCaseInsensitiveNames(true)) == nil {
			return args.subject()
		}
	}
	return ""
}
