package alert

import (
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"

	"github.com/payezz/connect-relay/internal/mailsink"
)

// signIn makes a session take one user's password, as submission servers do.
type signIn struct{ smtp.Session }

func (signIn) AuthMechanisms() []string { return []string{sasl.Plain} }

func (signIn) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if user != "relay" || password != "p@ss" {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func TestTLSIsRequiredExceptOnLoopbackOrWhenTurnedOff(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil) // for its certificate, which names example.com
	issuer.Close()
	roots := x509.NewCertPool()
	roots.AddCert(issuer.Certificate())

	for _, c := range []struct {
		name, url string
		offers    string // starttls, implicit or nothing
		failure   string
	}{
		{"STARTTLS", "smtp://relay:p%40ss@example.com", "starttls", ""},
		{"no STARTTLS on offer", "smtp://relay:p%40ss@example.com", "", "does not support STARTTLS"},
		{"another host's certificate", "smtp://mail.example.org", "starttls", "certificate"},
		{"wrong password", "smtp://relay:guess@example.com", "starttls", "535"},
		{"turned off", "smtp://relay:p%40ss@example.com?tls=off", "", ""},
		{"loopback", "smtp://localhost", "", ""},
		{"loopback with a certificate of its own", "smtp://localhost", "starttls", ""},
		{"smtps", "smtps://relay:p%40ss@example.com", "implicit", ""},
		{"smtps with another host's certificate", "smtps://mail.example.org", "implicit", "certificate"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			secured := &tls.Config{Certificates: issuer.TLS.Certificates, MinVersion: tls.VersionTLS12}
			sink, err := mailsink.Start(func(server *smtp.Server, implicitTLS *bool) {
				if c.offers != "" {
					server.TLSConfig = secured
				}
				*implicitTLS, server.AllowInsecureAuth = c.offers == "implicit", c.offers == ""
				backend := server.Backend
				server.Backend = smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
					session, err := backend.NewSession(conn)
					return signIn{session}, err
				})
			})
			require.NoError(t, err)
			defer sink.Close()
			u, err := url.Parse(c.url)
			require.NoError(t, err)
			server := NewServer(u)
			server.address, server.tls.RootCAs = sink.URL().Host, roots // whatever the name, only the sink is dialled

			err = server.send(t.Context(), "Relay <relay@example.com>", "oncall@example.com", email{Subject: "Zoë", Text: "a\n.\nb", HTML: "<p>é</p>"})
			if c.failure != "" {
				require.ErrorContains(t, err, c.failure)
				require.Empty(t, sink.Messages())
				return
			}
			require.NoError(t, err)
			got := sink.Messages()[0]
			require.Equal(t, []string{"relay@example.com", "oncall@example.com", "Zoë", "a\n.\nb", "<p>é</p>"},
				[]string{got.From, got.To, got.Subject, got.Text, got.HTML})
		})
	}
}

func TestThePortFollowsFromTheKindOfConnection(t *testing.T) {
	t.Parallel()
	for text, address := range map[string]string{
		"smtps://example.com": "example.com:465", "smtp://example.com": "example.com:587", "smtp://example.com:2525": "example.com:2525",
		"smtp://example.com?tls=off": "example.com:25", "smtp://[::1]": "[::1]:25",
	} {
		u, err := url.Parse(text)
		require.NoError(t, err)
		require.Equal(t, address, NewServer(u).address)
	}
}
