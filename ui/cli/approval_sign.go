package cli

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/outside/privilege"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) approveCommand() *cobra.Command {
	var key, signed string
	var statementOnly, yes bool
	cmd := a.onCall("approve", "Sign a call with your SSH key, which lets it run once", " --key ~/.ssh/id_ed25519", func(call schemas.CallView) error {
		if call.Action == nil {
			return schemas.Refuse(schemas.ReasonInvalidRequest, "call %s was refused: %s", call.ID.Short(), call.Outcome)
		}
		statement := statementOf(call)
		if statementOnly {
			return a.result(statement, func() { a.out.text(plain, string(statement.Bytes())) })
		}
		if a.err.call(call); a.interactive() && !yes && call.Status == schemas.CallWaiting && !a.confirm("\nRun exactly this?") {
			return &exit{exitNeedsPerson, "nothing was signed"}
		}
		armored, err := a.signature(statement, key, signed)
		if err != nil {
			return err
		}
		return a.decide(call, schemas.DecideApproval{Verdict: schemas.Accept, Signature: &schemas.Signature{ExpiresAt: schemas.At(statement.Expires), Armored: armored}})
	})
	flags := cmd.Flags()
	flags.StringVar(&key, "key", "", "a private key, or the public half of one in ssh-agent; without it, the agent's only key")
	flags.BoolVar(&statementOnly, "statement", false, "print the text to sign elsewhere, with ssh-keygen -Y sign -n "+privilege.Namespace)
	flags.StringVar(&signed, "signature", "", "use the signature in this file, made in that way")
	flags.BoolVar(&yes, "yes", false, "sign without being asked")
	return cmd
}

// statementOf takes the digest from the action that is shown, and not from the daemon's word for it. Its
// expiry moves at most twice a day, so a statement can be carried to another machine and back.
func statementOf(call schemas.CallView) privilege.Statement {
	shown := call.Action
	action := privilege.Action{
		Host: shown.Host, Capability: shown.Capability, Class: privilege.Class(shown.Class), Argv: shown.Argv, User: shown.User,
		UID: shown.UID, GID: shown.GID, Cwd: shown.Cwd, Env: shown.Env, TimeoutSeconds: shown.TimeoutSeconds,
	}
	expires := call.ExpiresAt.Time().Truncate(time.Second)
	for time.Until(expires) > privilege.MaxLifetime {
		expires = expires.Add(-privilege.MaxLifetime / 2)
	}
	return privilege.Statement{Call: string(call.ID), Task: string(call.TaskID), Action: action.Digest(), Expires: expires}
}

func (a *app) signature(statement privilege.Statement, key, signed string) (string, error) {
	if signed != "" {
		armored, err := readAtMost(signed, 16<<10)
		return string(armored), err
	}
	approval, err := privilege.Sign(statement, privilege.Key{File: key, Agent: os.Getenv("SSH_AUTH_SOCK"), Passphrase: func() ([]byte, error) {
		if passphrase := a.prompt("Passphrase (not shown): ", true); passphrase != "" {
			return []byte(passphrase), nil
		}
		return nil, errors.New("the key has a passphrase; run this on a terminal, or add the key to ssh-agent")
	}})
	if err != nil {
		return "", usage("%s", err)
	}
	return approval.Signature, nil
}
