package cli

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

// maxContextBytes is the limit on any text in a request.
const maxContextBytes = 128 << 10

func (a *app) contextCommands() *cobra.Command {
	var personal, everywhere bool
	var agents []string
	where := func() (schemas.Scope, error) {
		if everywhere {
			return schemas.System(), nil
		}
		return a.namedScope()
	}
	change := func(scope schemas.Scope, p schemas.ChangeContext) error {
		current, err := recordAt[schemas.ContextSource](a, scope, p.ID)
		if current.Revision > 0 {
			p.Current = new(current.Ref())
		} else if p.Withdraw {
			err = cmp.Or(err, schemas.Refuse(schemas.ReasonMissingState, "there is no context source %s in %s; see `mosaic context list`", p.ID, scope))
		}
		if err != nil {
			return err
		}
		return a.announce(a.publish(on(schemas.OpContextChange, scope), p))
	}
	add := a.command("add ID FILE", "Put a text before the agents of this project or, with --workspace, of that workspace", "context add style docs/style.md --agent coder",
		inScope(where, func(scope schemas.Scope, args []string) error {
			content, err := readAtMost(args[1], maxContextBytes)
			text := strings.ReplaceAll(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n", "\n")
			if err != nil || !utf8.ValidString(text) || strings.TrimSpace(text) == "" {
				return cmp.Or(err, usage("%s is empty or not UTF-8 text; save it as UTF-8", args[1]))
			}
			draft := schemas.ContextDraft{DisplayName: label(args[0]), Category: schemas.ContextProject, Sharing: schemas.SharingScoped, Agents: as[schemas.ID](agents), Text: schemas.Text(text)}
			if personal {
				draft.Category, draft.Sharing = schemas.ContextPersonal, schemas.SharingPrivate
			} else if everywhere {
				draft.Category, draft.Sharing = schemas.ContextPreference, schemas.SharingDefault
			}
			return change(scope, schemas.ChangeContext{ID: schemas.ID(args[0]), Source: &draft})
		}))
	add.Flags().BoolVar(&personal, "personal", false, "keep it private: only a launch of yours that names it with --context gets it")
	add.Flags().StringSliceVar(&agents, "agent", nil, "only for this agent (repeatable)")
	remove := a.command("remove CONTEXT", "Withdraw a context source from later launches", "context remove style", inScope(where, func(scope schemas.Scope, args []string) error {
		return change(scope, schemas.ChangeContext{ID: schemas.ID(args[0]), Withdraw: true})
	}))
	listing := lister(a, func() (schemas.Scope, error) {
		if everywhere {
			return schemas.System(), nil
		}
		return a.widestScope()
	}, "CATEGORY SHARING AGENTS NAME", func(s schemas.ContextSource) []string {
		if s.Withdrawn {
			s.Sharing = "withdrawn"
		}
		return []string{string(s.Category), string(s.Sharing), cmp.Or(strings.Trim(fmt.Sprint(s.Agents), "[]"), "all"), string(s.DisplayName)}
	})
	for _, cmd := range []*cobra.Command{add, remove, listing} {
		cmd.Flags().BoolVar(&everywhere, "system", false, "for all projects, as a general preference")
	}
	return group("context", "Give agents standing texts", add, remove, listing)
}
