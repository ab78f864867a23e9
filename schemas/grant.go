package schemas

// Access is what a path grant allows. Write includes read.
type Access string

// The kinds of access.
const (
	ReadAccess  Access = "read"
	WriteAccess Access = "write"
)

// PathGrant allows access to a path and all below it. A null path is the whole workspace.
type PathGrant struct {
	Path   *Path  `json:"path"`
	Access Access `json:"access"`
}

// Root returns the granted path, which is empty for the whole workspace.
func (g PathGrant) Root() Path {
	if g.Path == nil {
		return ""
	}
	return *g.Path
}

// Endpoint is an exact lower-case HOST:PORT that a command may connect to.
//
//schema:with {"pattern": "^([a-z0-9]([a-z0-9._-]{0,251}[a-z0-9])?|\\[[0-9a-f:.]+\\]):([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])$"}
type Endpoint string

// EndpointCeiling is an endpoint, or "*" for whichever ones a launch names. It opens nothing by itself.
//
//schema:with {"pattern": "^(\\*|([a-z0-9]([a-z0-9._-]{0,251}[a-z0-9])?|\\[[0-9a-f:.]+\\]):([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))$"}
type EndpointCeiling string

// AnyEndpoint is the ceiling that narrows nothing.
const AnyEndpoint = "*"

// Grant is a set of rights. An empty list allows nothing.
type Grant struct {
	Operations []Operation       `json:"operations" schema:"uniqueItems=true"`
	Paths      []PathGrant       `json:"paths" schema:"uniqueItems=true"`
	Endpoints  []EndpointCeiling `json:"endpoints" schema:"uniqueItems=true"`
	// Capabilities name entries of the privileged helper's registry.
	Capabilities []ID `json:"capabilities,omitzero" schema:"uniqueItems=true"`
}

// Restrictions narrow a grant. An absent list leaves its dimension alone; an empty one allows nothing.
type Restrictions struct {
	Operations   []Operation       `json:"operations,omitzero" schema:"uniqueItems=true"`
	Paths        []PathGrant       `json:"paths,omitzero" schema:"uniqueItems=true"`
	Endpoints    []EndpointCeiling `json:"endpoints,omitzero" schema:"uniqueItems=true"`
	Capabilities []ID              `json:"capabilities,omitzero" schema:"uniqueItems=true"`
}

// Verdict is one layer's answer to a permission question.
type Verdict struct {
	Layer   string `json:"layer"`
	Source  string `json:"source"`
	Allowed bool   `json:"allowed"`
	Detail  string `json:"detail,omitzero"`
}

// Explanation says whether an action is allowed, and which layer decided.
type Explanation struct {
	Allowed bool   `json:"allowed"`
	Reason  Reason `json:"reason"`
	// DecidedBy is the first layer that refused.
	DecidedBy string    `json:"decidedBy,omitzero"`
	Layers    []Verdict `json:"layers"`
	Effective Grant     `json:"effective"`
	// TaskID is the task that it answers for. With none, it supposes one that adds no restriction and no endpoint.
	TaskID ID `json:"taskId,omitzero"`
	// Preview is true when the answer came from a supplied bundle, and so says nothing about live rights.
	Preview bool `json:"preview"`
}
