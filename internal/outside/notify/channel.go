// Package notify delivers notices through Telegram, LINE, ntfy, mail and signed webhooks, one attempt
// at a time. It is not API.
package notify

import (
	"cmp"
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/basics/localhost"
	"github.com/mosaic-agents/mosaic/internal/outside/webhook"
)

// Kind is the service behind a channel.
type Kind string

// The kinds.
const (
	Telegram Kind = "telegram"
	LINE     Kind = "line"
	Ntfy     Kind = "ntfy"
	Email    Kind = "email"
	Webhook  Kind = "webhook"
)

// Channel is one way to reach the owner. Secret, URL and To can each be a credential.
type Channel struct {
	Name string `yaml:"-"`
	Kind Kind   `yaml:"kind"`
	// URL is a webhook's endpoint; a mail server, as smtp://host:587 (STARTTLS) or smtps://host:465;
	// or, for the other kinds, a base to use instead of the public service's.
	URL string `yaml:"url,omitempty"`
	// To is a Telegram chat, a LINE user or group, an ntfy topic, or mail addresses with commas between.
	To     string   `yaml:"to,omitempty"`
	From   string   `yaml:"from,omitempty"`   // mail only
	User   string   `yaml:"user,omitempty"`   // mail only
	Secret string   `yaml:"secret,omitempty"` // a token, a mail password or a signing secret
	Events []string `yaml:"events,omitempty"` // names, or patterns such as task.* and *
}

// Wants reports whether the channel's filter passes an event. With no filter, byDefault decides.
func (c Channel) Wants(event string, byDefault bool) bool {
	return len(c.Events) == 0 && byDefault || slices.ContainsFunc(c.Events, func(pattern string) bool {
		matched, _ := path.Match(pattern, event) // a bad pattern matches nothing
		return matched
	})
}

var (
	channelName  = lazy.Regexp(`^[a-z0-9][a-z0-9_-]{0,62}$`)
	eventPattern = lazy.Regexp(`^[a-z_.*-]{1,64}$`)
	botToken     = lazy.Regexp(`^\d+:[\w-]+$`)
	bearerToken  = lazy.Regexp(`^[!-~]+$`)
	telegramChat = lazy.Regexp(`^(-?\d+|@\w+)$`)
	lineTarget   = lazy.Regexp(`^[UCR][0-9a-f]{32}$`)
	ntfyTopic    = lazy.Regexp(`^[\w-]{1,64}$`)

	publicBase = map[Kind]string{
		Telegram: "https://api.telegram.org",
		LINE:     "https://api.line.me",
		Ntfy:     "https://ntfy.sh",
	}
)

func checkName(name string) error {
	if !channelName().MatchString(name) {
		return fmt.Errorf(
			"%.80q cannot name a channel; use up to 63 small letters, digits, dashes and underscores", name)
	}
	return nil
}

// Validate says what is wrong with a channel, and repeats none of its credentials.
func (c Channel) Validate() error {
	if err := checkName(c.Name); err != nil {
		return err
	}
	err := cmp.Or(c.checkAddress(), c.checkURL())
	for _, event := range c.Events {
		fault := fmt.Sprintf(
			"%.80q is not an event; write a name such as task.failed, or a pattern such as task.*", event)
		err = cmp.Or(err, require(eventPattern().MatchString(event), fault))
	}
	err = cmp.Or(err, require(c.Kind == Email || c.From+c.User == "", "from and user are for mail only; remove them"))
	if err != nil {
		return fmt.Errorf("channel %s: %w", c.Name, err)
	}
	return nil
}

func require(holds bool, otherwise string) error {
	if holds {
		return nil
	}
	return errors.New(otherwise)
}

func (c Channel) checkAddress() error {
	switch c.Kind {
	case Telegram:
		return cmp.Or(
			require(botToken().MatchString(c.Secret),
				"the secret must be the bot's token from @BotFather, as in 123456:AbC-dE"),
			require(telegramChat().MatchString(c.To), "to must be a chat's number or a public channel's @name"),
		)
	case LINE:
		return cmp.Or(
			require(bearerToken().MatchString(c.Secret),
				"the secret must be a Messaging API channel access token, with no spaces"),
			require(lineTarget().MatchString(c.To),
				"to must be a user, group or room ID from the LINE Developers console: U, C or R and 32 hex digits"),
		)
	case Ntfy:
		return cmp.Or(
			require(c.Secret == "" || bearerToken().MatchString(c.Secret),
				"the secret must be an ntfy access token, with no spaces"),
			require(ntfyTopic().MatchString(c.To),
				"to must be a topic of up to 64 letters, digits, dashes and underscores; "+
					"a server of your own goes in url"),
		)
	case Email:
		_, from := mail.ParseAddress(c.From)
		_, to := mail.ParseAddressList(c.To)
		return cmp.Or(
			require(from == nil, "from must be one mail address"),
			require(to == nil, "to must be mail addresses with commas between"),
			require((c.User == "") == (c.Secret == ""),
				"give both the user and the secret for the mail server, or neither"),
		)
	case Webhook:
		return cmp.Or(webhook.CheckSecret(c.Secret), require(c.To == "", "a webhook's address goes in url; remove to"))
	}
	return fmt.Errorf("%.40q is not a kind; choose telegram, line, ntfy, email or webhook", c.Kind)
}

func (c Channel) checkURL() error {
	u, err := url.Parse(cmp.Or(c.URL, publicBase[c.Kind]))
	if err != nil || u.Hostname() == "" {
		u = &url.URL{}
	}
	switch {
	case c.Kind == Email:
		isSMTP := u.Scheme == "smtp" || u.Scheme == "smtps"
		return require(isSMTP && u.User == nil, "url must be the mail server, as smtp://host:587 or smtps://host:465")
	case u.Scheme != "https" && u.Scheme != "http":
		return errors.New("url must start with https:// and name a host")
	case c.Kind != Webhook && (u.RawQuery != "" || u.Fragment != ""):
		return errors.New("url must be the service's base, with no ? or #")
	}
	sendsSecret := u.User != nil || c.Kind != Webhook && c.Secret != ""
	private := u.Scheme == "https" || localhost.Is(u.Hostname())
	return require(private || !sendsSecret, "http:// would show the secret to the network; use https://")
}

func (c Channel) base() string { return strings.TrimRight(cmp.Or(c.URL, publicBase[c.Kind]), "/") }
