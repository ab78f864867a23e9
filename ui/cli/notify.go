package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/outside/notify"
	"github.com/mosaic-agents/mosaic/internal/outside/webhook"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) notifyCommands() *cobra.Command {
	return group("notify", "Hear from Mosaic when you are away", a.addChannelCommand(),
		a.command("list", "List the channels", "notify list", func([]string) error {
			channels, unsound := notify.Load(a.home.Channels())
			var rows []channelResult
			for _, channel := range channels {
				rows = append(rows, shown(channel))
			}
			return cmp.Or(list(a, rows, "NAME KIND EVENTS", func(s channelResult) []string { return []string{s.Name, s.Kind, strings.Join(s.Events, ",")} }), unsound)
		}),
		a.command("remove CHANNEL", "Remove a channel", "notify remove phone", func(args []string) error {
			if err := notify.Remove(a.home.Channels(), args[0]); errors.Is(err, fs.ErrNotExist) {
				return usage("there is no channel %q; see `mosaic notify list`", args[0])
			} else if err != nil {
				return err
			}
			return a.result(channelRemovedResult{args[0]}, func() { a.out.line("Channel %s is removed.", args[0]) })
		}),
		a.command("test [CHANNEL]", "Have the daemon send a notice through one channel, or each", "notify test phone", a.testChannels))
}

func shown(channel notify.Channel) channelResult {
	return channelResult{Name: channel.Name, Kind: string(channel.Kind), Events: eventsOf(channel)}
}

func eventsOf(channel notify.Channel) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(notify.Events)), func(event string) bool { return !channel.Wants(event, notify.Events[event]) })
}

func (a *app) addChannelCommand() *cobra.Command {
	var channel notify.Channel
	var variable string
	cmd := a.command("add SERVICE NAME", "Add or replace a channel that sends by telegram, line, ntfy, email or webhook", "notify add ntfy phone --to my-secret-topic", func(args []string) (err error) {
		channel.Kind, channel.Name = notify.Kind(args[0]), args[1]
		made := channel.Kind == notify.Webhook && variable == ""
		switch needed := channel.Kind == notify.Telegram || channel.Kind == notify.LINE || channel.User != ""; {
		case made:
			channel.Secret = webhook.NewSecret()
		case variable != "":
			channel.Secret, err = keyFrom("secret-env", variable)
		case needed:
			channel.Secret = a.prompt("Token or password (not shown): ", true)
			if channel.Secret == "" {
				err = usage("this channel needs a token or password; export it, and name the variable with --secret-env")
			}
		}
		if err != nil {
			return err
		}
		for _, pattern := range channel.Events {
			if len(eventsOf(notify.Channel{Events: []string{pattern}})) == 0 {
				return usage("%q matches no event; they are %s", pattern, strings.Join(slices.Sorted(maps.Keys(notify.Events)), ", "))
			}
		}
		if err := channel.Validate(); err != nil {
			return usage("%s", err)
		} else if err := notify.Save(a.home.Channels(), channel); err != nil {
			return err
		}
		answer := shown(channel)
		if made {
			answer.Secret = channel.Secret
		}
		return a.result(answer, func() {
			a.out.field("secret", answer.Secret)
			a.err.line("Channel %[1]s is added. `mosaic notify test %[1]s` tries it.", channel.Name)
		})
	})
	flags := cmd.Flags()
	flags.StringVar(&channel.URL, "url", "", "a webhook's URL, a mail server as smtp://HOST:587 or smtps://HOST:465, or another server than the public one")
	flags.StringVar(&channel.To, "to", "", "the Telegram chat, LINE user, ntfy topic or mail addresses")
	flags.StringVar(&channel.From, "from", "", "the sender's mail address")
	flags.StringVar(&channel.User, "user", "", "the mail account")
	flags.StringVar(&variable, "secret-env", "", "the variable that holds the token, password or signing secret")
	flags.StringSliceVar(&channel.Events, "events", nil, "the events to send, such as task.* or *, in place of the quiet default")
	return cmd
}

func (a *app) testChannels(names []string) error {
	channels, unsound := notify.Load(a.home.Channels())
	channels = slices.DeleteFunc(channels, func(channel notify.Channel) bool { return len(names) > 0 && channel.Name != names[0] })
	if len(channels) == 0 {
		return cmp.Or(unsound, usage("there is no such channel; `mosaic notify add` makes one"))
	}
	var tried []schemas.Notice
	var failed error
	for _, channel := range channels {
		n, err := ask[schemas.Notice](a, on(schemas.OpNoticeTest, schemas.System()), schemas.TestNotice{Channel: schemas.Label(channel.Name)})
		tried = append(tried, n)
		if err != nil {
			return err
		} else if n.Status != schemas.NoticeDelivered {
			failed = &exit{exitFailed, fmt.Sprintf("channel %s did not deliver: %s", n.Channel, n.Problem)}
		}
	}
	return cmp.Or(list(a, tried, "NAME STATUS PROBLEM", func(n schemas.Notice) []string { return []string{n.Channel, string(n.Status), n.Problem} }), failed)
}
