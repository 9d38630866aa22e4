package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"
	"go.uber.org/zap"

	"github.com/payezz/connect-relay/relay/manage"
)

// maxForm is the largest form, in bytes.
const maxForm = 1 << 20

// redirect, as a page's error, sends the browser elsewhere.
type redirect string //nolint:errname // no failure

func (r redirect) Error() string { return "see " + string(r) }

// outcome is what follows a form that was accepted.
type outcome struct {
	to string // the form's own page if empty
	notice
}

func said(text string) outcome { return outcome{notice: notice{Text: text}} }

func refusal(status int, message string) error {
	return &manage.Error{Status: status, Message: message}
}

func (s *site) serve(c echo.Context, r route) error {
	ctx, cancel := context.WithTimeout(c.Request().Context(), manage.Timeout)
	defer cancel()
	v := &visit{site: s, ctx: ctx, echo: c, query: c.QueryParams()}

	err := v.answer(r)
	if to, ok := errors.AsType[redirect](err); ok {
		return c.Redirect(http.StatusSeeOther, string(to))
	}
	if err == nil || c.Response().Committed {
		return nil
	}
	problem := manage.Explain(err)
	switch {
	case problem.Status == http.StatusInternalServerError:
		s.log.Error("console page failed", zap.String("route", r.path), zap.Error(err))
	case problem.Status == http.StatusServiceUnavailable && !errors.Is(err, context.Canceled):
		s.outages.Note(err)
	}
	return v.render(problem.Status, "problem", content{http.StatusText(problem.Status), "", problem})
}

func (v *visit) answer(r route) error {
	req := v.echo.Request()
	if v.origins.Check(req) != nil {
		return refusal(http.StatusForbidden, "this form was sent from another site, so nothing was done")
	}
	if err := v.admit(r); err != nil {
		return err
	}
	status := http.StatusOK
	if req.Method == http.MethodPost {
		if err := v.act(r); v.refused == nil {
			return err
		}
		status = v.refused.Status
	}
	page, err := r.show(v)
	if err != nil {
		return err
	}
	v.takeNotice()
	return v.render(status, r.template, page)
}

// admit finds who is signed in, and turns away those whom the page is not for.
func (v *visit) admit(r route) (err error) {
	if r.audience == anyone {
		return nil
	}
	v.Session, err = v.manage.Session(v.ctx, v.cookie(sessionCookie))
	switch {
	case err != nil && manage.Explain(err).Status == http.StatusUnauthorized:
		return redirect(v.SignInAgain())
	case err != nil || r.audience != operators:
		return err
	case v.TenantID != "" && v.TenantID == v.id(): // an alert email links a tenant to its own page
		return redirect(home)
	}
	return v.RequireOperator()
}

// act carries out a form. It gives the redirect that follows, or keeps the refusal for the page to show.
func (v *visit) act(r route) error {
	req := v.echo.Request()
	req.Body = http.MaxBytesReader(v.echo.Response(), req.Body, maxForm)
	if err := req.ParseForm(); err != nil {
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			return refusal(http.StatusRequestEntityTooLarge, "the form is larger than 1 MiB")
		}
		return refusal(http.StatusBadRequest, "the form cannot be read")
	}
	v.posted = req.PostForm
	action, ok := r.actions[v.posted.Get("do")]
	if !ok {
		return refusal(http.StatusBadRequest, "this page has no such form")
	}
	done, err := action(v)
	if err != nil {
		if problem := manage.Explain(err); problem.Status < http.StatusInternalServerError {
			v.refused = problem
		}
		return err
	}
	return cmp.Or(v.leaveNotice(done.notice), error(redirect(cmp.Or(done.to, req.URL.RequestURI()))))
}

func goHome(*visit) (content, error) { return content{}, redirect(home) }

func showNothing(v *visit) (content, error) {
	if v.echo.Param("*") == "" {
		return goHome(v)
	}
	return content{}, refusal(http.StatusNotFound, "there is no such page")
}

// address gives a path with a query of names and values, leaving out empty ones.
func address(path string, pairs ...string) string {
	return withQuery(path, url.Values{}, pairs)
}

func withQuery(path string, query url.Values, pairs []string) string {
	for i := 0; i+1 < len(pairs); i += 2 {
		if query.Del(pairs[i]); pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}
