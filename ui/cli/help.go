package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// daily lists the commands that most days need, in the order of a task's life.
var daily = []string{
	"init", "run", "status", "task list", "task log", "task answer",
	"task show", "task diff", "task revise", "task land", "task cancel", "console",
}

const conventions = "An ID may be cut to any unique start. Results go to stdout, and all else to stderr.\n" +
	"Exit codes: 0 done, 1 the work failed, 2 usage, 3 refused, 4 a person must act or the wait timed out."

// overview is what the program's own help begins with.
func overview(root *cobra.Command) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s.\n\nEvery day:\n", root.Short)
	for _, name := range daily {
		cmd, _, _ := root.Find(strings.Fields(name)) // a test shows that each exists
		fmt.Fprintf(&text, "  %-12s %s\n", name, cmd.Short)
	}
	return text.String() + "\n" + conventions
}

// valueNames says what each flag takes, in the words that usage lines have for arguments. A key is a
// flag, or "COMMAND --flag" where one command's differs. Help shows the word, and completion goes by it.
func valueNames() map[string]string {
	names := map[string]string{}
	for word, flags := range map[string]string{
		"PROJECT":    "project",
		"WORKSPACE":  "workspace",
		"TASK":       "task,after",
		"MISSION":    "mission",
		"AGENT":      "agent,review",
		"SESSION":    "session",
		"EXECUTION":  "execution",
		"DECISION":   "approval",
		"CHANGE":     "since",
		"CONTEXT":    "context",
		"ROLE":       "role,roles",
		"POLICY":     "policy",
		"CAPABILITY": "capability",
		"OPERATION":  "operations,only-operations",
		"ENDPOINT":   "allow-net,endpoint,only-endpoints",
		"EVENT":      "events",
		"ID":         "client-id,id,ids,model,command,delegation,to-connection,question",
		"FILE":       "socket,bundle,key,signature,attach",
		"DIR":        "out",
		"PATH":       "mount,path,cwd,only-read,only-write",
		"REF":        "from,onto",
		"URL":        "url,base-url,issuer",
		"TEXT":       "reason,note,rationale,summary,text,prompt,criterion,message",
		"SCRIPT":     "check,via",
		"NAME":       "name,provider,user",
		"VARIABLE":   "api-key-env,secret-env,token-env,client-secret-env",
		"DURATION":   "timeout,stretch,for,catch-up",
		"SIZE":       "memory,memory-max",
		"PERCENT":    "cpu-quota",
		"DIGEST":     "head,tree",
		"N": "budget-usd,budget-tokens,budget-turns,priority,max-attempts," +
			"issue,context-window,max-firings,pids,uses,count,revision,expected-generation,step,at,best-of,task rewind --to",
		"CANDIDATE": "pick",
		"SEQ":       "audit log --after,execution connect --after",
		"TIME":      "schedule next --from",
		"ADDRESS":   "to,notify add --from",
		"PATH:LINE": "on",
		"LABEL":     "label",
		"CRON":      "cron",
		"STATE":     "state",
		"ZONE":      "timezone",
		"TYPE":      "type",
		"TOOL":      "tool,repeatable",
		"SCOPE":     "mcp add --scope",

		"NAME=VALUE":      "mcp add --env",
		"HEADER=VARIABLE": "header-env",

		"anthropic-messages|openai-completions|openai-responses":  "api",
		"abandoned|revoked|reassigned|canceled|completed":         "assignment end --reason",
		"proposed|ready|active|blocked|ready-for-review|canceled": "status",
		"active|retired":               "project change --status",
		"continue|select|abandon|none": "work",
		"forbid|replace|allow":         "overlap",
		"github|gitlab|gitea":          "forge add --kind",
		"read|write":                   "mcp add --workspace,mcp import --workspace",
		"observe|control":              "mode",
		"systemd|crontab|launchd":      "format",
	} {
		for flag := range strings.SplitSeq(flags, ",") {
			names[flag] = word
		}
	}
	return names
}

// eachValue visits the flags that take a value and that cmd itself declares.
func eachValue(cmd *cobra.Command, names map[string]string, visit func(flag *pflag.Flag, word string)) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		word, special := names[strings.TrimPrefix(cmd.CommandPath(), "mosaic ")+" --"+flag.Name]
		if !special {
			word = names[flag.Name]
		}
		if flag.NoOptDefVal == "" {
			visit(flag, word)
		}
	})
}

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, inner := range cmd.Commands() {
		walk(inner, visit)
	}
}

// namedValue has help show a word in place of a flag's Go type.
type namedValue struct {
	pflag.Value
	word string
}

func (v namedValue) Type() string { return v.word }

// prepareHelp adds what only a reader needs, so that no other invocation pays for it.
func prepareHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	names := valueNames()
	walk(root, func(cmd *cobra.Command) {
		eachValue(cmd, names, func(flag *pflag.Flag, word string) {
			if strings.Contains(word, "|") {
				word = "WORD" // its usage lists them
			}
			flag.Value = (namedValue{flag.Value, word})
			if flag.DefValue == "[]" || flag.DefValue == "0s" {
				flag.DefValue = ""
			}
		})
		switch path := cmd.CommandPath(); {
		case path == "mosaic help":
			cmd.Example = "  mosaic help task diff"
		case path == "mosaic completion":
			cmd.Short = "Print the script with which a shell completes commands, flags and IDs"
			cmd.Example = "  source <(mosaic completion bash)"
		case strings.HasPrefix(path, "mosaic completion "):
			cmd.Example = "  " + path + " > completion." + cmd.Name()
		case cmd.Example == "":
			cmd.Example = examplesOf(cmd)
		}
	})
}

// examplesOf gives a group the first example of each of its first commands.
func examplesOf(group *cobra.Command) string {
	var lines []string
	for _, cmd := range group.Commands()[:min(3, len(group.Commands()))] {
		first, _, _ := strings.Cut(cmd.Example, "\n") // most have only one
		lines = append(lines, first)
	}
	return strings.Join(lines, "\n")
}
