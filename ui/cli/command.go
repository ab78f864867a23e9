package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/schemas"
)

func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		} else if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("there is no command %q; did you mean %s?", args[0], strings.Join(near, " or "))
		}
		return fmt.Errorf("there is no command %q", args[0])
	}}
	cmd.AddCommand(commands...)
	return cmd
}

// command makes a command whose arguments are counted from use: NAME is required, [NAME] optional, and NAME... repeats.
func (a *app) command(use, short, example string, run func(args []string) error) *cobra.Command {
	least, most, passesOn := 0, 0, strings.Contains(use, " -- ")
	for _, word := range strings.Fields(use)[1:] {
		most++
		if word != "--" && !strings.HasPrefix(word, "[") {
			least++
		}
		if strings.Contains(word, "...") {
			most = schemas.MaxListItems
		}
	}
	return &cobra.Command{
		Use: use, Short: short, Example: "  mosaic " + example,
		DisableFlagsInUseLine: passesOn, // they would be shown after it
		Args: func(cmd *cobra.Command, args []string) error {
			if form := strings.TrimSuffix(cmd.UseLine(), " [flags]"); len(args) < least {
				return fmt.Errorf("an argument is missing from `%s`", form)
			} else if len(args) > most {
				return fmt.Errorf("`%s` does not take %s; put quotes around text with spaces", form, count(len(args), "argument"))
			} else if !passesOn && slices.Contains(args, "") {
				return fmt.Errorf("an argument of `%s` is empty; is a variable unset?", form)
			}
			return refuseEmptyFlags(cmd)
		},
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if a.home, err = home.Find(); err != nil {
				return err
			}
			a.begun = true
			return run(args)
		},
	}
}

// mayBeEmpty are the flags for which an empty value means something, or is only a remark left out.
var mayBeEmpty = []string{"only-endpoints", "only-operations", "socket", "reason", "note", "rationale", "summary"}

// refuseEmptyFlags keeps an unset variable from passing for a flag that was left out, which may mean any ID, every path or no guard.
func refuseEmptyFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if several, repeats := flag.Value.(pflag.SliceValue); repeats {
			values = several.GetSlice()
		}
		if (len(values) == 0 || slices.Contains(values, "")) && !slices.Contains(mayBeEmpty, flag.Name) {
			err = fmt.Errorf("--%s is empty; give it a value, or leave it out", flag.Name)
		}
	})
	return err
}
