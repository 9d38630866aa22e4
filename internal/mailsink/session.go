package mailsink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"

	"github.com/emersion/go-smtp"
)

// Message is an email as one recipient got it, decoded, with "\n" for line ends.
type Message struct {
	From, To   string // the envelope's
	Subject    string
	Text, HTML string
	Raw        []byte
}

// session is one SMTP connection.
type session struct {
	sink       *Sink
	ctx        context.Context // ends when the sink goes down
	from       string
	recipients []string
}

func (c *session) Reset()        { c.from, c.recipients = "", nil }
func (c *session) Logout() error { return nil }

func (c *session) Mail(from string, _ *smtp.MailOptions) error {
	c.from = from
	return nil
}

func (c *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	var refused bool
	if err := c.sink.until(c.ctx, func() bool {
		refused = c.sink.refused[to]
		return !c.sink.stalled[to]
	}); err != nil {
		return err
	}
	if refused {
		return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 1, 1}, Message: "No such mailbox"}
	}
	c.recipients = append(c.recipients, to)
	return nil
}

func (c *session) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	message, err := parse(raw)
	if err != nil {
		return fmt.Errorf("read the message: %w", err)
	}
	message.From = c.from
	c.sink.change(func() {
		for _, message.To = range c.recipients {
			c.sink.messages = append(c.sink.messages, message)
		}
	})
	return nil
}

// parse reads a multipart/alternative email, which is what the relay sends.
func parse(raw []byte) (Message, error) {
	message := Message{Raw: raw}
	email, err := mail.ReadMessage(bytes.NewReader(raw))
	if err != nil {
		return message, err
	}
	if message.Subject, err = new(mime.WordDecoder).DecodeHeader(email.Header.Get("Subject")); err != nil {
		return message, err
	}
	_, params, err := mime.ParseMediaType(email.Header.Get("Content-Type"))
	if err != nil {
		return message, err
	}
	for parts := multipart.NewReader(email.Body, params["boundary"]); ; {
		part, err := parts.NextPart() // undoes quoted-printable
		if errors.Is(err, io.EOF) {
			return message, nil
		}
		if err != nil {
			return message, err
		}
		body, err := io.ReadAll(part)
		if err != nil {
			return message, err
		}
		into := &message.Text
		if strings.HasPrefix(part.Header.Get("Content-Type"), "text/html") {
			into = &message.HTML
		}
		*into = strings.ReplaceAll(string(body), "\r\n", "\n")
	}
}
