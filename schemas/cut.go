package schemas

import "fmt"

// CutKind is what ended an agent's work before its time.
type CutKind string

// The kinds of cut.
const (
	CutByInterrupt CutKind = "interrupt"
	CutByCancel    CutKind = "cancel"
	CutByStop      CutKind = "stop"
	CutByRevoking  CutKind = "revoked"
	CutByEngine    CutKind = "engine"
	CutByTimeLimit CutKind = "time-limit"
	CutByJournal   CutKind = "journal"
	CutByDaemon    CutKind = "daemon"
	CutByRestore   CutKind = "restore"
)

// Cut says what ended an agent's work before its time, and who asked for that if anybody did.
type Cut struct {
	Kind CutKind `json:"kind"`
	By   ID      `json:"by,omitzero"`
}

// String gives the cause as a clause.
func (c Cut) String() string {
	switch c.Kind {
	case CutByInterrupt:
		return fmt.Sprintf("%s interrupted the turn", c.By)
	case CutByCancel:
		return fmt.Sprintf("%s cancelled the run", c.By)
	case CutByStop:
		return fmt.Sprintf("%s stopped the execution", c.By)
	case CutByRevoking:
		return "a right that it needed was taken away"
	case CutByEngine:
		return "the agent's engine ended"
	case CutByTimeLimit:
		return "a command reached its time limit"
	case CutByJournal:
		return "the journal could not be written"
	case CutByRestore:
		return "the journal was restored from a backup"
	}
	return "the daemon stopped"
}

// Ending says how something ended that this cut short. The cut may be nil, if its cause is not known.
func (c *Cut) Ending() string {
	switch {
	case c == nil:
		return "cancelled"
	case c.Kind == CutByInterrupt:
		return fmt.Sprintf("interrupted by %s", c.By)
	case c.Kind == CutByCancel || c.Kind == CutByStop:
		return fmt.Sprintf("cancelled by %s", c.By)
	}
	return "cancelled because " + c.String()
}
