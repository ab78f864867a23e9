package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"net/textproto"
	"net/url"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/mosaic-agents/mosaic/internal/basics/localhost"
)

const mailLimit = 64 << 10

func sendMail(ctx context.Context, c Channel, n Notice) *Failure {
	server, _ := url.Parse(c.URL) // Validate has parsed it.
	return submit(ctx, c, n, server, !localhost.Is(server.Hostname()))
}

func submit(ctx context.Context, c Channel, n Notice, server *url.URL, needsTLS bool) *Failure {
	message, err := compose(c, n)
	if err != nil {
		return &Failure{
			Permanent: true,
			Cause:     "the channel's mail addresses cannot be used; write them as name@example.org",
		}
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	options := []mail.Option{
		mail.WithTimeout(attemptTimeout), mail.WithoutRset(), mail.WithDialContextFunc(dialer(ctx, server)),
	}
	options = append(options, startTLS(server, needsTLS)...)
	if c.User != "" {
		options = append(options,
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin),
			mail.WithUsername(c.User),
			mail.WithPassword(c.Secret),
		)
	}
	client, err := mail.NewClient(server.Hostname(), options...)
	if err == nil {
		err = client.DialAndSendWithContext(ctx, message)
	}
	if message.IsDelivered() {
		return nil // whatever became of the farewell
	}
	failure := mailFailure(ctx, err)
	refusal, refused := errors.AsType[*mail.SendError](err)
	if refused && refusal.Reason == mail.ErrSMTPRcptTo && failure.Permanent {
		submitToEach(ctx, c, n, server, needsTLS, message.GetToString())
	}
	return failure
}

// submitToEach keeps one address that is refused for good from costing the others their notice.
func submitToEach(ctx context.Context, c Channel, n Notice, server *url.URL, needsTLS bool, recipients []string) {
	if len(recipients) == 1 {
		return
	}
	for _, c.To = range recipients {
		_ = submit(ctx, c, n, server, needsTLS) // the channel is reported as failing in any case
	}
}

// startTLS says whether a connection is to be upgraded.
func startTLS(server *url.URL, needsTLS bool) []mail.Option {
	switch {
	case server.Scheme == "smtps":
		return []mail.Option{mail.WithTLSPolicy(mail.NoTLS)}
	case needsTLS:
		return []mail.Option{mail.WithTLSPolicy(mail.TLSMandatory)}
	}
	// A server on loopback may want it before a login. Its certificate is seldom for that address, and plain
	// text is allowed there, so checking it would protect nothing.
	unchecked := &tls.Config{InsecureSkipVerify: true}
	return []mail.Option{mail.WithTLSPolicy(mail.TLSOpportunistic), mail.WithTLSConfig(unchecked)}
}

// dialer gives connections that close when ctx ends.
func dialer(ctx context.Context, server *url.URL) mail.DialContextFunc {
	dial := new(net.Dialer).DialContext
	port := "587"
	if server.Scheme == "smtps" {
		dial = new(tls.Dialer).DialContext
		port = "465"
	}
	return func(context.Context, string, string) (net.Conn, error) {
		conn, err := dial(ctx, "tcp", net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), port)))
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}
}

func compose(c Channel, n Notice) (*mail.Msg, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	recipients, err := netmail.ParseAddressList(c.To)
	for _, recipient := range recipients {
		err = errors.Join(err, message.AddTo(recipient.String()))
	}
	// A reader would decode "=?…?=" in a subject that is otherwise plain.
	message.Subject("Mosaic: " + strings.ReplaceAll(n.Title, "=?", "= ?"))
	message.SetMessageIDWithValue(n.key(c) + "@mosaic.invalid")
	message.SetDateWithValue(n.Time)
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	if n.Urgent {
		message.SetImportance(mail.ImportanceHigh)
	}
	message.SetBodyString(mail.TypeTextPlain, n.text(mailLimit, inBytes))
	return message, errors.Join(err, message.From(c.From))
}

// mailFailure keeps only a reply's code, since its text may echo the login.
func mailFailure(ctx context.Context, err error) *Failure {
	code := 0
	if refusal, ok := errors.AsType[*mail.SendError](err); ok {
		code = refusal.ErrorCode()
	} else if reply, ok := errors.AsType[*textproto.Error](err); ok {
		code = reply.Code
	}
	switch answered := fmt.Sprintf("the mail server answered %d", code); {
	case code/10 == 53:
		return &Failure{Permanent: true, Cause: answered + "; check the channel's user and secret"}
	case code >= 500:
		return &Failure{Permanent: true, Cause: answered + "; check the channel's from and to"}
	case code != 0:
		return &Failure{Cause: answered}
	case strings.Contains(fmt.Sprint(err), "does not support STARTTLS"):
		return &Failure{
			Permanent: true,
			Cause:     "the mail server offers no STARTTLS, and mail does not leave this host without TLS; try smtps://host:465",
		}
	case strings.Contains(fmt.Sprint(err), "does not support SMTP AUTH"):
		return &Failure{
			Permanent: true,
			Cause:     "the mail server offers no login; remove the channel's user and secret, or try smtps://host:465",
		}
	}
	return unreachable(ctx, err)
}
