package cli

import "github.com/mosaic-agents/mosaic/schemas"

// These are what --json prints where the answer is the CLI's own, not one of the schemas'.
// Scripts rely on the fields, which fixtures/surface/results.txt lists under these names.

type initResult struct {
	Project   schemas.ID    `json:"project"`
	Workspace schemas.ID    `json:"workspace"`
	Agent     schemas.ID    `json:"agent"`
	Account   schemas.ID    `json:"account"`
	Model     schemas.Label `json:"model"`
	Policy    string        `json:"policy"`
}

type setupResult struct {
	Pi   string `json:"pi"`
	Node string `json:"node"`
	Dir  string `json:"dir"`
}

type doctorResult struct {
	OK     bool      `json:"ok"`
	Checks []finding `json:"checks"`
}

type engineResult struct {
	Version   string `json:"version"`
	Default   bool   `json:"default"`
	Installed bool   `json:"installed"`
}

type accountResult struct {
	Account string `json:"account"`
}

type taskDiffResult struct {
	schemas.Result
	Patch string `json:"patch"`
}

type workspaceDiffResult struct {
	schemas.WorkspaceDiff
	Patch string `json:"patch"`
}

type branchResult struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

type executionResult struct {
	schemas.Execution
	Connections []schemas.Connection `json:"connections"`
}

type backlogViewResult struct {
	Markdown string `json:"markdown"`
}

type knowledgeResult struct {
	ID       schemas.ID `json:"id"`
	Document string     `json:"document"`
}

type knowledgeExportResult struct {
	Entries int `json:"entries"`
}

type instantResult struct {
	Time  string `json:"time"`
	Local string `json:"local"`
}

type webhookResult struct {
	schemas.TriggerView
	URL    string `json:"url"`
	Secret string `json:"secret"`
}

type unitsResult struct {
	Files map[string]string `json:"files"`
}

type unitsWrittenResult struct {
	Changed []string `json:"changed"`
}

// channelResult has none of a channel's other settings, since any of them may be a credential.
type channelResult struct {
	Name   string   `json:"name"`
	Kind   string   `json:"kind"`
	Events []string `json:"events"`
	// Secret is shown once, when Mosaic has made it.
	Secret string `json:"secret,omitzero"`
}

type channelRemovedResult struct {
	Name string `json:"name"`
}

type registryExampleResult struct {
	Registry string `json:"registry"`
}

type restoreResult struct {
	Backup      schemas.BackedUp      `json:"backup"`
	Epoch       schemas.ID            `json:"epoch"`
	SetAside    string                `json:"setAside,omitzero"`
	NotRestored []schemas.NotRestored `json:"notRestored,omitzero"`
}
