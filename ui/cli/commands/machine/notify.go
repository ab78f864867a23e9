package machine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/outside/notify"
	"github.com/mosaic-agents/mosaic/internal/outside/webhook"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// channelResult has none of a channel's other settings, since any of them may be a credential.
type channelResult struct {
	Name   string   `json:"name"`
	Kind   string   `json:"kind"`
	Events []string `json:"events"`
	// Secret is shown once, when Mosaic has made it.
	Secret string `json:"secret,omitzero"`
}

type channelRemovedResult struct {
	Name string `json:"name"`
}

type notifyOptions struct {
	io  *output.Streams
	api client.Operations
	// dir holds the channels' files.
	dir string
}

// Notify makes the command notify.
func Notify(f *command.Factory) *cobra.Command {
	o := &notifyOptions{io: f.IO, api: f.API, dir: f.Home.Channels()}
	list := command.New(command.Spec{
		Use:     "list",
		Short:   "List the channels",
		Example: "notify list",
		Run:     o.list,
	})
	remove := command.New(command.Spec{
		Use:     "remove CHANNEL",
		Short:   "Remove a channel",
		Example: "notify remove phone",
		Run:     o.remove,
	})
	test := command.New(command.Spec{
		Use:     "test [CHANNEL]",
		Short:   "Have the daemon send a notice through one channel, or each",
		Example: "notify test phone",
		Run:     o.test,
	})
	return command.Group("notify", "Hear from Mosaic when you are away", newAddChannel(f), list, remove, test, newResend(f))
}

func resultOf(channel notify.Channel) channelResult {
	return channelResult{Name: channel.Name, Kind: string(channel.Kind), Events: eventsOf(channel)}
}

func allEvents() []string { return slices.Sorted(maps.Keys(notify.Events)) }

func eventsOf(channel notify.Channel) []string {
	return slices.DeleteFunc(allEvents(), func(event string) bool {
		return !channel.Wants(event, notify.Events[event])
	})
}

func (o *notifyOptions) list(context.Context, []string) error {
	channels, unsound := notify.Load(o.dir)
	var rows []channelResult
	for _, channel := range channels {
		rows = append(rows, resultOf(channel))
	}
	row := func(c channelResult) []string { return []string{c.Name, c.Kind, strings.Join(c.Events, ",")} }
	return cmp.Or(output.List(o.io, rows, "NAME KIND EVENTS", row), unsound)
}

func (o *notifyOptions) remove(_ context.Context, args []string) error {
	err := notify.Remove(o.dir, args[0])
	if errors.Is(err, fs.ErrNotExist) {
		return exit.Usage("there is no channel %q; see `mosaic notify list`", args[0])
	}
	if err != nil {
		return err
	}
	return o.io.Say(channelRemovedResult{args[0]}, "Channel %s is removed.", args[0])
}

func (o *notifyOptions) test(ctx context.Context, args []string) error {
	channels, unsound := notify.Load(o.dir)
	if len(args) > 0 {
		channels = slices.DeleteFunc(channels, func(channel notify.Channel) bool { return channel.Name != args[0] })
	}
	if len(channels) == 0 {
		return cmp.Or(unsound, exit.Usage("there is no such channel; `mosaic notify add` makes one"))
	}
	var tried []schemas.Notice
	var failed error
	for _, channel := range channels {
		p := schemas.TestNotice{Channel: schemas.Label(channel.Name)}
		notice, err := o.api.TestNotice(ctx, client.In(schemas.System()), p)
		if err != nil {
			return err
		}
		tried = append(tried, notice)
		if notice.Status != schemas.NoticeDelivered {
			failed = exit.With(exit.Failed, "channel %s did not deliver: %s", notice.Channel, notice.Problem)
		}
	}
	row := func(n schemas.Notice) []string { return []string{n.Channel, string(n.Status), n.Problem} }
	return cmp.Or(output.List(o.io, tried, "NAME STATUS PROBLEM", row), failed)
}

type addChannelOptions struct {
	io  *output.Streams
	dir string

	channel  notify.Channel
	variable string
}

func newAddChannel(f *command.Factory) *cobra.Command {
	o := &addChannelOptions{io: f.IO, dir: f.Home.Channels()}
	cmd := command.New(command.Spec{
		Use:     "add SERVICE NAME",
		Short:   "Add or replace a channel that sends by telegram, line, ntfy, email or webhook",
		Example: "notify add ntfy phone --to my-secret-topic",
		Run:     o.run,
	})
	set := cmd.Flags()
	set.StringVar(&o.channel.URL, "url", "",
		"a webhook's URL, a mail server as smtp://HOST:587 or smtps://HOST:465, or another server than the public one")
	set.StringVar(&o.channel.To, "to", "", "the Telegram chat, LINE user, ntfy topic or mail addresses")
	set.StringVar(&o.channel.From, "from", "", "the sender's mail address")
	set.StringVar(&o.channel.User, "user", "", "the mail account")
	set.StringVar(&o.variable, "secret-env", "", "the variable that holds the token, password or signing secret")
	set.StringSliceVar(&o.channel.Events, "events", nil,
		"the events to send, such as task.* or *, in place of the quiet default")
	return cmd
}

func (o *addChannelOptions) run(ctx context.Context, args []string) error {
	channel := o.channel
	channel.Kind = notify.Kind(args[0])
	channel.Name = args[1]
	secret, made, err := o.secretFor(ctx, channel)
	if err != nil {
		return err
	}
	channel.Secret = secret
	for _, pattern := range channel.Events {
		if len(eventsOf(notify.Channel{Events: []string{pattern}})) == 0 {
			return exit.Usage("%q matches no event; they are %s", pattern, strings.Join(allEvents(), ", "))
		}
	}
	if err := channel.Validate(); err != nil {
		return exit.Usage("%s", err)
	}
	if err := notify.Save(o.dir, channel); err != nil {
		return err
	}
	answer := resultOf(channel)
	if made {
		answer.Secret = secret
	}
	return o.io.Result(answer, func() {
		o.io.Out.Field("secret", answer.Secret)
		o.io.Err.Line("Channel %[1]s is added. `mosaic notify test %[1]s` tries it.", channel.Name)
	})
}

// secretFor reads a channel's secret, makes one, or asks for it. Some channels need none.
func (o *addChannelOptions) secretFor(ctx context.Context, c notify.Channel) (secret string, made bool, err error) {
	switch {
	case o.variable != "":
		secret, err = local.SecretFrom("secret-env", o.variable)
	case c.Kind == notify.Webhook:
		return webhook.NewSecret(), true, nil
	case c.Kind == notify.Telegram, c.Kind == notify.LINE, c.User != "":
		secret = o.io.PromptSecret(ctx, "Token or password (not shown): ")
		if secret == "" {
			err = exit.Usage(
				"this channel needs a token or password; export it, and name the variable with --secret-env")
		}
	}
	return secret, false, err
}

type resendOptions struct {
	io  *output.Streams
	api client.Operations
	dir string

	discard bool
}

func newResend(f *command.Factory) *cobra.Command {
	o := &resendOptions{io: f.IO, api: f.API, dir: f.Home.Channels()}
	cmd := command.New(command.Spec{
		Use:     "resend CHANNEL",
		Short:   "Send again the notices that a channel failed to deliver",
		Example: "notify resend phone",
		Run:     o.run,
	})
	cmd.Flags().BoolVar(&o.discard, "discard", false, "give them up instead")
	return cmd
}

func (o *resendOptions) run(ctx context.Context, args []string) error {
	channels, unsound := notify.Load(o.dir)
	if !slices.ContainsFunc(channels, func(channel notify.Channel) bool { return channel.Name == args[0] }) {
		return cmp.Or(unsound, exit.Usage("there is no channel %q; see `mosaic notify list`", args[0]))
	}
	p := schemas.ResendNotices{Channel: schemas.Label(args[0]), Discard: o.discard}
	resent, err := o.api.ResendNotice(ctx, client.In(schemas.System()), p)
	if err != nil {
		return err
	}
	done := output.Choose(o.discard, "Discarded", "Queued again")
	return o.io.Say(resent, "%s: %s.", done, output.Count(resent.Count, "notice"))
}
