package presence

import (
	"cmp"
	"fmt"
	"time"

	"github.com/mosaic-agents/mosaic/internal/outside/signin"
	"github.com/mosaic-agents/mosaic/internal/outside/toolserver"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Unfit says why runs would fail here and need not elsewhere, or is empty. A new host that lacks something
// must not work its way through the queue.
func (h *Host) Unfit(v *records.View) string {
	if err := h.Harness.Installed(); err != nil {
		return err.Error()
	} else if h.Disk.FreeBytes() < h.Settings.DiskReserve {
		return "its disk is nearly full; `mosaic prune` frees finished workspaces"
	}
	for _, other := range v.Hosts.List() {
		if other.ID == h.Journal.Host() || other.Status == schemas.HostWrittenOff {
			continue
		}
		theirs := v.Hosts.Presence(other.ID)
		if why := cmp.Or(h.missingKey(v, theirs), h.missingSecrets(v, theirs), h.copiedSignIn(other, theirs)); why != "" {
			return why
		}
	}
	return ""
}

func (h *Host) keys(v *records.View) (held []schemas.ID) {
	for _, account := range v.Records.Definitions(schemas.Accounts) {
		if h.lackOf(v, account.Ref.ID) == nil {
			held = append(held, account.Ref.ID)
		}
	}
	return held
}

func (h *Host) lackOf(v *records.View, id schemas.ID) *signin.Lack {
	return signin.LackOf(h.Home, id, policy.DefinedOrZero[schemas.Account](v.Records, schemas.Accounts, id))
}

func (h *Host) missingKey(v *records.View, theirs records.Presence) string {
	for _, account := range theirs.Keys {
		_, defined := v.Records.Definition(schemas.Accounts, account)
		if lack := h.lackOf(v, account); defined && lack != nil {
			return fmt.Sprintf("it has no %s for account %s; run `%s` there", lack.What, account, lack.Mend)
		}
	}
	return ""
}

func (h *Host) serverSecrets(v *records.View) (held []schemas.ID) {
	for _, server := range v.Records.Definitions(schemas.ToolServers) {
		if h.hasSecrets(server.Ref.ID) {
			held = append(held, server.Ref.ID)
		}
	}
	return held
}

func (h *Host) hasSecrets(server schemas.ID) bool {
	secrets, err := toolserver.Store{Dir: h.Home.ServerSecrets()}.Load(server)
	return err == nil && (len(secrets.Env) > 0 || secrets.HasCredentials())
}

func (h *Host) missingSecrets(v *records.View, theirs records.Presence) string {
	for _, server := range theirs.Secrets {
		if _, defined := v.Records.Definition(schemas.ToolServers, server); defined && !h.hasSecrets(server) {
			const text = "it lacks the secrets of MCP server %[1]s; give the same `mosaic mcp add %[1]s` there"
			return fmt.Sprintf(text, server)
		}
	}
	return ""
}

// signIn is zero if nobody is signed in.
func (h *Host) signIn() time.Time {
	status, err := signin.Of(h.Home).Status()
	if err != nil || !status.SignedIn {
		return time.Time{}
	}
	return status.ConsentedAt
}

// copiedSignIn stops both hosts that hold one sign-in. A refresh token works once, so the first to renew it would sign
// the other out, and nothing tells which has the original.
func (h *Host) copiedSignIn(other schemas.Host, theirs records.Presence) string {
	if theirs.SignIn.IsZero() || !theirs.SignIn.Equal(h.signIn()) {
		return ""
	}
	const text = "it has the same sign-in as host %s; on the one with the copy, delete keys/_sign-in.json and run `%s`"
	return fmt.Sprintf(text, other, signin.Login)
}
