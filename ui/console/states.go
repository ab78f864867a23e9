package console

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// state is a status in words, with the tone that colours it.
type state struct{ Label, Tone string }

// states has the words of all kinds of status. One that is not here is spelled out, with no tone.
var states = map[string]state{
	"claimed":          {"Starting", "busy"},
	"running":          {"Running", "busy"},
	"active":           {"Active", "busy"},
	"retrying":         {"Retrying", "busy"},
	"interrupted":      {"Interrupted", "wait"},
	"waiting_quota":    {"Waiting for quota", "wait"},
	"waiting_disk":     {"Waiting for disk", "wait"},
	"waiting_approval": {"Needs approval", "wait"},
	"waiting_answer":   {"Needs an answer", "wait"},
	"host-away":        {"Host away", "bad"},
	"ready-for-review": {"Ready for review", "review"},
	"no-change":        {"No change", "wait"},
	"planned":          {"Planned", "review"},
	"accepted":         {"Accepted", "good"},
	"landed":           {"Landed", "good"},
	"blocked":          {"Blocked", "bad"},
	"failed":           {"Failed", "bad"},
	"dead_letter":      {"Dead letter", "bad"},
	"cancelled":        {"Stopped", ""},
	"rejected":         {"Rejected", "wait"},
	"paused":           {"Paused", "wait"},
	"approval":         {"Approval", "wait"},
	"unknown-effect":   {"Unknown effect", "bad"},
	"question":         {"Question", "wait"},
	"disk":             {"Disk", "bad"},
	"host":             {"Host", "bad"},
	"temporal":         {"Temporal", "bad"},
	"account":          {"Account", "bad"},
	"config":           {"Settings", "wait"},
	"trigger":          {"Schedule", "bad"},
	"notification":     {"Notification", "bad"},
	"plan":             {"Plan", "review"},
	"review":           {"Review", "review"},
	"landing":          {"To land", "review"},
	"mission":          {"Mission", "review"},
	"waiting":          {"Needs approval", "wait"},
	"unknown":          {"Unknown effect", "bad"},
	"denied":           {"Denied", "bad"},
	"refused":          {"Refused", "bad"},
	"permitted":        {"Running", "busy"},
	"completed":        {"Completed", "good"},
	"started":          {"Started", "good"},
	"missed":           {"Missed", "wait"},
}

// stateOf takes any of the schemas' kinds of status.
func stateOf(status any) state {
	word := fmt.Sprint(status)
	return cmp.Or(states[word], state{Label: capital(strings.NewReplacer("_", " ", "-", " ").Replace(word))})
}

// needState labels a need by its kind, unless the state of its task says more.
func needState(need schemas.Need) state {
	switch {
	case need.Kind == schemas.NeedRetry, need.State == schemas.StateNoChange:
		return stateOf(need.State)
	case need.Kind == schemas.NeedMission && need.State == schemas.StateBlocked:
		return state{"Stuck mission", "bad"}
	}
	return stateOf(need.Kind)
}
