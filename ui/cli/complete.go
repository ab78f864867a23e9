package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/outside/notify"
	"github.com/mosaic-agents/mosaic/sandbox/egress"
	"github.com/mosaic-agents/mosaic/schemas"
)

// offer is one thing that could be typed, and what it is.
type offer struct {
	id    schemas.ID
	about string
}

// offers lists what a word of a usage line can stand for. It may leave out what does not start with prefix.
type offers func(prefix string) ([]offer, error)

// completionPatience is how long a shell is kept waiting for a busy daemon.
const completionPatience = 3 * time.Second

// teachCompletion has every argument and flag completed by the word that its help shows for it.
func (a *app) teachCompletion(root *cobra.Command) {
	names := valueNames()
	walk(root, func(cmd *cobra.Command) {
		eachValue(cmd, names, func(flag *pflag.Flag, word string) {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
				return a.completions(word, typed)
			}) // it fails only for a flag that is not there, or is taught twice
		})
		if cmd.ValidArgsFunction == nil {
			cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
				return a.completions(wordAt(cmd.Use, args), typed)
			}
		}
	})
}

// wordAt returns the word of a usage line that stands for the argument after args.
func wordAt(use string, args []string) string {
	words := strings.Fields(use)[1:]
	switch last := len(words) - 1; {
	case last < 0 || words[0] == "--" || len(args) > last && !strings.Contains(words[last], "..."):
		return ""
	case words[min(len(args), last)] == "RECORD":
		return "RECORD " + args[0]
	default:
		return strings.Trim(words[min(len(args), last)], "[].")
	}
}

// completions never starts the daemon: while none runs, the IDs that it holds are not offered.
func (a *app) completions(word, typed string) (lines []string, _ cobra.ShellCompDirective) {
	switch word {
	case "FILE":
		return nil, cobra.ShellCompDirectiveDefault
	case "DIR":
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	var cancel context.CancelFunc
	a.ctx, cancel = context.WithTimeout(a.ctx, completionPatience)
	defer cancel()
	a.completing, a.background, a.delegation = true, true, "" // a look would use a delegation up
	var err error
	if a.home, err = home.Find(); err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	for one := range strings.SplitSeq(word, "|") {
		found, _ := a.offersFor(one)(typed) // a shell has no place for an error
		for _, o := range found {
			if len(typed) <= len(o.id.Short()) {
				o.id = schemas.ID(o.id.Short())
			}
			if line := strings.TrimSpace(inert.Line(string(o.id), 0) + "\t" + inert.Line(o.about, 60)); strings.HasPrefix(string(o.id), typed) && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) offersFor(word string) offers {
	if kind, ok := strings.CutPrefix(word, "RECORD "); ok {
		return a.recordOffers(schemas.RecordKind(kind))
	}
	switch word {
	case "TASK":
		return offering(func(prefix string) ([]schemas.TaskView, error) {
			found, err := a.tasks(prefix)
			return slices.DeleteFunc(found, isAdHoc), err
		}, func(view schemas.TaskView) offer { return offer{view.ID, fmt.Sprint(view.Status, ": ", view.Purpose)} })
	case "PROJECT", "WORKSPACE", "MISSION", "ASSIGNMENT", "DECISION", "SESSION":
		return a.recordOffers(schemas.RecordKind(strings.ToLower(word)))
	case "AGENT":
		return a.recordOffers(schemas.KindAgentDefinition)
	case "CONTEXT", "ENTRY":
		return a.recordOffers(schemas.KindContextSource)
	case "EXECUTION":
		return offering(func(prefix string) ([]schemas.Execution, error) { return a.executions(prefix, prefix == "") },
			func(e schemas.Execution) offer { return offer{e.ID, fmt.Sprint(e.AgentID, " in ", e.Scope)} })
	case "CALL":
		return offering(func(prefix string) ([]schemas.CallView, error) { return a.calls(prefix, prefix == "") },
			func(call schemas.CallView) offer {
				return offer{call.ID, fmt.Sprint(call.Status, ": ", call.Capability)}
			})
	case "COMMAND":
		return offering(a.interrupted, func(i interruption) offer { return offer{i.id, i.scope.String()} })
	case "CHANGE":
		return offering(a.steps, func(s schemas.Step) offer { return offer{s.ID, s.Action} })
	case "HOST":
		return offering(func(string) ([]schemas.Worker, error) { return a.hosts() }, func(w schemas.Worker) offer { return offer{w.Host, string(w.Name)} })
	case "SCHEDULE", "WEBHOOK":
		return offering(func(string) ([]schemas.TriggerView, error) {
			project, err := a.projectScope()
			if err != nil {
				return nil, err
			}
			return a.triggers(project, schemas.SourceKind(strings.ToLower(word)))
		}, func(t schemas.TriggerView) offer { return offer{t.Name, string(t.Status)} })
	case "CHANNEL":
		return offering(func(string) ([]notify.Channel, error) { return notify.Load(a.home.Channels()) },
			func(c notify.Channel) offer { return offer{schemas.ID(c.Name), string(c.Kind)} })
	case "CAPABILITY":
		return offering(func(string) ([]schemas.Capability, error) { return a.capabilities() },
			func(c schemas.Capability) offer { return offer{id: schemas.ID(c.Name)} })
	case "ACCOUNT":
		return a.definitionOffers(schemas.Accounts)
	case "ROLE":
		return a.definitionOffers(schemas.Roles)
	case "POLICY":
		return a.definitionOffers(schemas.ProjectPolicies)
	case "OPERATION":
		return fixed(enum("Operation")...)
	case "KIND":
		return fixed(enum("RecordKind")...)
	case "ARTIFACT":
		return fixed(enum("ArtifactKind")...)
	case "SERVICE":
		return fixed("telegram", "line", "ntfy", "email", "webhook")
	case "ENDPOINT":
		return fixed(egress.Sets()...)
	case "EVENT":
		return fixed(slices.Sorted(maps.Keys(notify.Events))...)
	case strings.ToUpper(word): // the user's to make up
		return fixed()
	}
	return fixed(word)
}

func offering[T any](find func(prefix string) ([]T, error), describe func(T) offer) offers {
	return func(prefix string) (all []offer, err error) {
		found, err := find(prefix)
		for _, item := range found {
			all = append(all, describe(item))
		}
		return all, err
	}
}

func fixed(words ...string) offers {
	return offering(func(string) ([]string, error) { return words, nil }, func(word string) offer { return offer{id: schemas.ID(word)} })
}

func (a *app) recordOffers(kind schemas.RecordKind) offers {
	return offering(func(prefix string) ([]schemas.Record, error) {
		scope, err := a.widestScope()
		if kind == schemas.KindProject || kind == schemas.KindAgentDefinition || kind == schemas.KindAdapterCapability {
			scope, err = everywhere()
		}
		if err != nil {
			return nil, err
		}
		return readAll(a, scope, schemas.ReadWork{View: schemas.ViewRecords, Kind: kind, Prefix: schemas.ID(prefix)}, func(w schemas.Work) []schemas.Record { return w.Records })
	}, func(r schemas.Record) offer { return offer{id: r.ID} })
}

func (a *app) definitionOffers(registry schemas.Registry) offers {
	return offering(func(string) ([]schemas.RegistryRef, error) {
		work, err := ask[schemas.Work](a, on(schemas.OpWorkRead, schemas.System()), schemas.ReadWork{View: schemas.ViewDefinitions})
		return slices.DeleteFunc(work.Definitions, func(ref schemas.RegistryRef) bool { return ref.Registry != registry }), err
	}, func(ref schemas.RegistryRef) offer { return offer{id: ref.ID} })
}

// enum lists the values of a type of schemas.
func enum(name string) []string {
	var document struct {
		Defs map[string]struct {
			Enum []string `json:"enum"`
		} `json:"$defs"`
	}
	_ = json.Unmarshal([]byte(schemas.Document), &document) // it is generated, and the tests read it
	return document.Defs[name].Enum
}
