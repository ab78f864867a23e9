package privilege

import "fmt"

// Code is the closed reason for a refusal.
type Code string

// The codes.
const (
	NotCaller        Code = "not-a-caller"
	BadRequest       Code = "bad-request"
	RegistryInvalid  Code = "registry-invalid"
	Unknown          Code = "unknown"
	Prohibited       Code = "forbidden"
	BadArgument      Code = "bad-argument"
	ActionChanged    Code = "action-changed"
	ApprovalRequired Code = "approval-required"
	BadApproval      Code = "bad-approval"
	Expired          Code = "expired"
	Spent            Code = "spent"       // the call has had its permit: ask Settle what came of it
	CallFenced       Code = "fenced"      // the call was settled before it had a permit
	Unavailable      Code = "unavailable" // the host lacks the program or account, or the helper cannot write
)

// Refusal means that this request started nothing. Any other error from a Client leaves that open.
type Refusal struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
}

func (r *Refusal) Error() string { return string(r.Code) + ": " + r.Detail }

// Refuse makes a *Refusal.
func Refuse(code Code, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}

// Operation is one of the things that a Client can ask.
type Operation string

// The operations.
const (
	OpList    Operation = "list"
	OpResolve Operation = "resolve"
	OpCheck   Operation = "check"
	OpRun     Operation = "run"
	OpSettle  Operation = "settle"
	OpNote    Operation = "note"
)

// Decision is what became of a request for approval, when it does not lead to a run.
type Decision string

// The decisions.
const (
	Denied     Decision = "denied"
	TimedOut   Decision = "timed-out"
	Superseded Decision = "superseded" // someone else had decided first
)

// Request is the one JSON value that a caller sends on a connection.
type Request struct {
	Operation Operation `json:"operation"`
	Call      Call      `json:"call,omitzero"`
	Action    Digest    `json:"action,omitempty"`
	Approval  *Approval `json:"approval,omitempty"`
	Decision  Decision  `json:"decision,omitempty"`
	Reason    string    `json:"reason,omitempty"`
}

// Response is the one JSON value that the helper sends back.
type Response struct {
	Refusal  *Refusal `json:"refusal,omitempty"`
	Failure  string   `json:"failure,omitempty"` // trouble that says nothing about whether the call started
	Registry Registry `json:"registry,omitzero"`
	Action   Action   `json:"action,omitzero"`
	Signer   Signer   `json:"signer,omitzero"`
	Status   Status   `json:"status,omitzero"`
}
