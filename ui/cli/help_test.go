package cli

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mosaic-agents/mosaic/dev/manual"
)

var (
	// invocation finds mosaic where a shell would run it, up to the end of that command.
	invocation = regexp.MustCompile(`(?m)(?:^|[;|(&])\s*(?:sudo )?mosaic ((?:"[^"]*"|'[^']*'|[^#|<>;&)\n])*)`)
	shellWord  = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
)

// parse takes a command line as far as the program does before it acts.
func parse(t *testing.T, line string) (*cobra.Command, error) {
	root := helpTree(t)
	root.InitDefaultVersionFlag()
	cmd, rest, err := root.Find(shellWord.FindAllString(line, -1))
	if err != nil {
		return cmd, err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil || cmd.Flags().Changed("help") || cmd.Flags().Changed("version") {
		return cmd, err
	} else if isGroup(cmd) {
		return cmd, errors.New("that is no whole command")
	}
	return cmd, cmd.ValidateArgs(cmd.Flags().Args())
}

func TestEveryCommandHasHelpWithAnExampleOfItselfThatParses(t *testing.T) {
	walk(helpTree(t), func(cmd *cobra.Command) {
		own := false
		for _, line := range invocation.FindAllStringSubmatch(cmd.Example, -1) {
			found, err := parse(t, line[1])
			own = own || strings.HasPrefix(found.CommandPath()+" ", cmd.CommandPath()+" ")
			if err != nil {
				t.Errorf("mosaic %s: %v", line[1], err)
			}
		}
		if !own || cmd.Short == "" {
			t.Errorf("%s lacks a summary, or an example of itself", cmd.CommandPath())
		}
	})
}

func TestHelpShowsTheExampleAndWhatFlagsTake(t *testing.T) {
	for _, line := range []string{"run --help", "help run", "task", "completion --help"} {
		var out strings.Builder
		root := commandTree()
		root.SetOut(&out)
		root.SetArgs(strings.Fields(line))
		err := root.Execute()
		shows := func(text string) bool { return strings.Contains(out.String(), text) }
		if err != nil || !shows("Examples:\n") || !shows("--project PROJECT") || shows("(default [])") {
			t.Errorf("%s: %v\n%s", line, err, &out)
		}
	}
}

func TestTheProgramsHelpLeadsWithTheCommandsOfDailyUse(t *testing.T) {
	var out strings.Builder
	root := commandTree()
	root.SetOut(&out)
	root.SetArgs([]string{"--help"})
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	lead, _, _ := strings.Cut(out.String(), "Usage:")
	rows := regexp.MustCompile(`(?m)^  (\S+(?: \S+)?)  +(.+)$`).FindAllStringSubmatch(lead, -1)
	if len(rows) != 12 {
		t.Errorf("it leads with %d commands:\n%s", len(rows), lead)
	}
	for _, row := range rows {
		cmd, rest, err := root.Find(strings.Fields(row[1]))
		if err != nil || len(rest) > 0 || isGroup(cmd) || cmd.Short != row[2] {
			t.Errorf("%q is not a command with its summary", row[0])
		}
	}
}

func TestNamesFollowOnePattern(t *testing.T) {
	kebab := regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`)
	names := valueNames()
	takesValue := map[string]bool{}
	walk(commandTree(), func(cmd *cobra.Command) {
		if !kebab.MatchString(cmd.Name()) || strings.HasSuffix(cmd.Short, ".") {
			t.Errorf("%s: the name is lower case with dashes, and the summary has no full stop", cmd.CommandPath())
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if cmd.Name() == "doctor" && f.Name == "project" {
				return // it stands in for the global flag, since only a checkout's own project can be tried
			}
			takes, met := takesValue[f.Name]
			takesValue[f.Name] = f.NoOptDefVal == ""
			if !kebab.MatchString(f.Name) || f.Usage == "" || met && takes != takesValue[f.Name] {
				t.Errorf(
					"%s --%s: a flag is lower case with dashes, is described, and takes a value everywhere or nowhere",
					cmd.CommandPath(), f.Name)
			}
		})
		eachValue(cmd, names, func(f *pflag.Flag, word string) {
			if word == "" {
				t.Errorf("%s --%s: valueNames does not say what it takes", cmd.CommandPath(), f.Name)
			}
		})
	})
}

func TestEveryCommandInTheDocsParses(t *testing.T) {
	parsed := 0
	for _, page := range manual.All(t, "../..") {
		for _, line := range invocation.FindAllStringSubmatch(strings.Join(page.Scripts, "\n"), -1) {
			if _, err := parse(t, line[1]); err != nil {
				t.Errorf("%s: mosaic %s: %v", page.Path, line[1], err)
			}
			parsed++
		}
	}
	if parsed < 50 {
		t.Errorf("found only %d commands", parsed)
	}
}

// A sentence may name a command without its arguments, so only the command and its flags are looked up.
func TestEveryCommandThatTheDocsMentionExists(t *testing.T) {
	root := helpTree(t)
	root.InitDefaultVersionFlag()
	for _, page := range manual.All(t, "../..") {
		for _, span := range page.Spans {
			words := strings.Fields(span)
			if len(words) < 2 || words[0] != "mosaic" || words[1] == "…" {
				continue
			}
			cmd, rest, err := root.Find(words[1:])
			cmd.InitDefaultHelpFlag()
			for i, word := range rest {
				if word == "--" {
					break
				}
				name, isFlag := strings.CutPrefix(word, "--")
				if isFlag && cmd.Flag(name) == nil || i == 0 && !isFlag && isGroup(cmd) {
					err = errors.New("there is no " + word)
				}
			}
			if err != nil {
				t.Errorf("%s: %s: %v", page.Path, span, err)
			}
		}
	}
}
