package alert

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"
)

// Server is the mail server that RELAY_SMTP_URL names.
type Server struct {
	address  string
	user     *url.Userinfo
	implicit bool // TLS from the first byte
	startTLS mail.TLSPolicy
	tls      *tls.Config
}

// NewServer reads an smtp:// or smtps:// URL.
func NewServer(u *url.URL) *Server {
	host := u.Hostname()
	s := &Server{user: u.User, tls: &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}}
	port := "25"
	switch {
	case u.Scheme == "smtps":
		s.implicit, s.startTLS, port = true, mail.NoTLS, "465"
	case strings.EqualFold(u.Query().Get("tls"), "off"):
		s.startTLS = mail.NoTLS
	case strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback():
		// Plain text would do here, so a local server's self-signed certificate does too.
		s.startTLS, s.tls.InsecureSkipVerify = mail.TLSOpportunistic, true
	default:
		s.startTLS, port = mail.TLSMandatory, "587"
	}
	s.address = net.JoinHostPort(host, cmp.Or(u.Port(), port))
	return s
}

// Check does all that sending does, up to naming the recipients. It sends no mail.
func (s *Server) Check(ctx context.Context, from string, to []string) error {
	message, err := envelope(from, to...)
	if err != nil {
		return err
	}
	sender, err := message.GetSender(false)
	if err != nil {
		return err
	}
	recipients, err := message.GetRecipients()
	if err != nil {
		return err
	}
	return s.session(ctx, func(_ *mail.Client, conn *smtp.Client) error {
		if err := conn.Mail(sender); err != nil {
			return fmt.Errorf("sender %s: %w", sender, err)
		}
		for _, recipient := range recipients {
			if err := conn.Rcpt(recipient); err != nil {
				return fmt.Errorf("recipient %s: %w", recipient, err)
			}
		}
		return nil
	})
}

func envelope(from string, to ...string) (*mail.Msg, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	return message, errors.Join(message.From(from), message.To(to...))
}

// send succeeds only if the server has taken responsibility for the email.
func (s *Server) send(ctx context.Context, from, to string, e email) error {
	message, err := envelope(from, to)
	if err != nil {
		return err
	}
	message.Subject(e.Subject)
	message.SetGenHeader("Auto-Submitted", "auto-generated") // asks for no out-of-office reply
	message.SetBodyString(mail.TypeTextPlain, e.Text)
	message.AddAlternativeString(mail.TypeTextHTML, e.HTML)
	return s.session(ctx, func(client *mail.Client, conn *smtp.Client) error {
		return client.SendWithSMTPClient(conn, message)
	})
}

func (s *Server) session(ctx context.Context, work func(*mail.Client, *smtp.Client) error) error {
	ctx, hangUp := context.WithTimeout(ctx, sendTimeout)
	defer hangUp()

	options := []mail.Option{
		mail.WithTLSPolicy(s.startTLS), mail.WithTLSConfig(s.tls), mail.WithTimeout(sendTimeout),
		mail.WithoutNoop(), mail.WithoutRset(), // a failure of either says nothing about the email
		mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return s.dial(ctx) }),
	}
	if s.user != nil {
		password, _ := s.user.Password()
		// The NoEnc kinds leave it to the TLS policy whether a password may travel.
		options = append(options, mail.WithUsername(s.user.Username()), mail.WithPassword(password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlainNoEnc, mail.SMTPAuthLoginNoEnc))
	}
	client, err := mail.NewClient(s.tls.ServerName, options...)
	if err != nil {
		return fmt.Errorf("prepare to reach %s: %w", s.address, err)
	}
	conn, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return fmt.Errorf("reach %s: %w", s.address, cmp.Or(ctx.Err(), err))
	}
	if err := work(client, conn); err != nil {
		return fmt.Errorf("send through %s: %w", s.address, cmp.Or(ctx.Err(), err))
	}
	_ = conn.Quit() // only a courtesy by now
	return nil
}

// dial ties the connection to ctx. The library neither closes a connection that
// failed while being set up nor stops waiting when its context ends.
func (s *Server) dial(ctx context.Context) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if s.implicit {
		return tls.Client(conn, s.tls), nil
	}
	return conn, nil
}
