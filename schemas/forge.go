package schemas

import "fmt"

// ForgeKind names the API that a forge speaks.
type ForgeKind string

// The kinds of forge. Forgejo speaks Gitea's API.
const (
	GitHub ForgeKind = "github"
	GitLab ForgeKind = "gitlab"
	Gitea  ForgeKind = "gitea"
)

// ForgeAddress locates a repository on a forge.
type ForgeAddress struct {
	Kind ForgeKind `json:"kind"`
	// URL is the forge's front page, and Repository the path below that, such as acme/shop.
	URL        Label `json:"url"`
	Repository Label `json:"repository"`
}

// Page is the repository's own.
func (a ForgeAddress) Page() string { return string(a.URL + "/" + a.Repository) }

// IssuePage is where a person reads an issue.
func (a ForgeAddress) IssuePage(number int64) string {
	if a.Kind == GitLab {
		return fmt.Sprint(a.Page(), "/-/issues/", number)
	}
	return fmt.Sprint(a.Page(), "/issues/", number)
}

// PullPage is where a person reads a pull request.
func (a ForgeAddress) PullPage(number int64) string {
	below := map[ForgeKind]string{GitHub: "/pull/", GitLab: "/-/merge_requests/", Gitea: "/pulls/"}
	return fmt.Sprint(a.Page(), below[a.Kind], number)
}

// Forge is a project's connection to its repository on a forge. Each change records its whole state.
//
//schema:body forge.changed
type Forge struct {
	// ID names its token, and is new each time that it is added.
	ID    ID    `json:"id"`
	Scope Scope `json:"scope"`
	ForgeAddress
	// Login is the account that the token belongs to.
	Login         Label `json:"login"`
	DefaultBranch Label `json:"defaultBranch"`
	// Checkout is the owner's clone. It and the token are on Host.
	Checkout         HostPath `json:"checkout"`
	Host             ID       `json:"host"`
	AuthorizationRef ID       `json:"authorizationRef"`
	Removed          bool     `json:"removed,omitzero"`
	// Problem says why it cannot be followed at present.
	Problem string `json:"problem,omitzero"`
}

// Connected reports whether it was added, and not removed since.
func (f Forge) Connected() bool { return f.ID != "" && !f.Removed }

// NoForge refuses what needs a forge in a project that has none.
func NoForge(scope Scope) error {
	const text = "project %s has no forge; `mosaic forge add --token-env VAR` connects one"
	return Refuse(ReasonMissingState, text, scope.ProjectID)
}

// ChangeForge connects the request's project to a forge once the token's rights are checked, or disconnects it.
//
//schema:parameters forge.change
//schema:answer Forge
//schema:with {"minProperties": 1, "maxProperties": 1}
type ChangeForge struct {
	Add *NewForge `json:"add,omitzero"`
	// MovedTo is the new place of its checkout.
	MovedTo HostPath `json:"movedTo,omitzero"`
	Remove  bool     `json:"remove,omitzero"`
}

// NewForge describes a forge to connect. Its token is never in a request: the owner has stored it under ID.
type NewForge struct {
	ID ID `json:"id"`
	// Kind, if absent, is found by asking the server.
	Kind       ForgeKind `json:"kind,omitzero"`
	URL        Label     `json:"url"`
	Repository Label     `json:"repository"`
	Checkout   HostPath  `json:"checkout"`
}

// ReadForge lists the connected forges in the request's scope.
//
//schema:parameters forge.read
//schema:answer Forges
type ReadForge struct{}

// Forges answers forge.read.
type Forges struct {
	Items []ForgeView `json:"items"`
}

// ForgeView is a forge with what is followed on it.
type ForgeView struct {
	Forge
	// Following counts its open pull requests, and Labels lists those that are watched.
	Following int     `json:"following"`
	Labels    []Label `json:"labels"`
}

// Issue names the issue that a task is for, on its project's forge.
type Issue struct {
	Number int64 `json:"number" schema:"minimum=1,maximum=2147483647"`
	// Title is untrusted.
	Title Label `json:"title"`
}

// ReadIssue fetches an issue from the forge of the request's project, and words it as a task.
//
//schema:parameters issue.read
//schema:answer IssueTask
type ReadIssue struct {
	Number int64 `json:"number" schema:"minimum=1,maximum=2147483647"`
}

// IssueTask answers issue.read.
type IssueTask struct {
	Issue Issue `json:"issue"`
	// Purpose quotes the issue, and the comments of people with write access.
	Purpose Text `json:"purpose"`
	// LeftOut counts the comments of others.
	LeftOut int  `json:"leftOut,omitzero"`
	Closed  bool `json:"closed,omitzero"`
}
