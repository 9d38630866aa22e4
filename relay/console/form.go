package console

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/payezz/connect-relay/relay/manage"
)

// target is the thing that the posted form is about, where a page has one such form for each row.
func (v *visit) target() string { return v.posted.Get("on") }

// take reads a posted field that must not be sent back to the browser.
func (v *visit) take(name string) string {
	defer v.posted.Del(name)
	return v.posted.Get(name)
}

// items reads a list, however it is separated.
func items(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return r == ',' || r == ';' || r == '\uFEFF' || unicode.IsSpace(r)
	})
}

// whole reads a posted number, which may be left out.
func (v *visit) whole(name string) (*int, error) {
	text := strings.TrimSpace(v.posted.Get(name))
	if text == "" {
		return nil, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		return nil, wrongField(name, "must be a whole number")
	}
	return &n, nil
}

func wrongField(name, message string) error {
	return &manage.Error{
		Status: http.StatusUnprocessableEntity, Message: name + ": " + message,
		Fields: []manage.FieldError{{Field: name, Message: message}},
	}
}

// blame puts a refusal that names no field beside the one that must have caused it.
func blame(name string, err error) error {
	if refused, ok := errors.AsType[*manage.Error](err); ok && len(refused.Fields) == 0 && refused.Status < http.StatusInternalServerError {
		return wrongField(name, refused.Message)
	}
	return err
}

// blameTenant is blame for a form in which only the tenant can fail to be found.
func blameTenant(err error) error {
	if manage.Explain(err).Status == http.StatusNotFound {
		return blame("tenant_id", err)
	}
	return err
}

// Refused is why the posted form was not accepted, or nil.
func (v *visit) Refused() *manage.Error { return v.refused }

// Marks reports whether the refusal is about a field that was sent, which then shows it.
func (v *visit) Marks() bool {
	return slices.ContainsFunc(v.refused.Fields, func(f manage.FieldError) bool { return v.posted.Has(f.Field) })
}

// form is one form on a page.
type form struct {
	Do, On  string
	values  url.Values
	problem []manage.FieldError
}

// Form gives the form for an action on a target, as it was typed if it has just been refused.
func (v *visit) Form(do, on string) form {
	if v.refused != nil && v.posted.Get("do") == do && v.target() == on {
		return form{do, on, v.posted, v.refused.Fields}
	}
	return form{Do: do, On: on, values: v.filled}
}

// Wrong reports whether the form was refused for one of its fields.
func (f form) Wrong() bool { return len(f.problem) > 0 }

// field is one control of a form. Its name is that of the field in manage's request.
type field struct {
	ID, Name, Label string
	Hint, Example   string
	Value, Error    string
	Options         []option
	values          []string
}

type option struct{ Value, Label string }

// Field gives a control.
func (f form) Field(name, label string) field {
	var problems []string
	for _, p := range f.problem {
		if p.Field == name {
			problems = append(problems, sentence(readOn(label, p.Message)))
		}
	}
	return field{
		ID: f.Do + "-" + f.On + "-" + name, Name: name, Label: label,
		Value: f.values.Get(name), values: f.values[name], Error: strings.Join(problems, " "),
	}
}

// readOn puts a field's label before a message that begins with a verb, as most of manage's do.
func readOn(label, message string) string {
	verb, _, _ := strings.Cut(message, " ")
	if slices.Contains([]string{"is", "must", "has", "holds", "needs", "names", "uses", "take"}, verb) {
		return label + " " + message
	}
	return message
}

// Help adds a line under the control.
func (f field) Help(hint string) field { f.Hint = hint; return f }

// Like adds an example, shown while the control is empty.
func (f field) Like(example string) field { f.Example = example; return f }

// Of adds options, as values and labels.
func (f field) Of(pairs ...string) field {
	for pair := range slices.Chunk(pairs, 2) {
		f.Options = append(f.Options, option{pair[0], pair[1]})
	}
	return f
}

// Among adds options that are their own labels.
func (f field) Among(values []string) field {
	for _, value := range values {
		f = f.Of(value, value)
	}
	return f
}

// Has reports whether an option is chosen, or a box ticked.
func (f field) Has(value string) bool { return slices.Contains(f.values, value) }

// button is a form that has no fields.
type button struct {
	Do, On, Label string
	Style         string
	Question      string // asked before the form is sent, if not empty
}

func newButton(do, on, label string) button { return button{Do: do, On: on, Label: label} }

// As gives the button a class of the style sheet.
func (b button) As(style string) button { b.Style = style; return b }

// Ask makes the button ask first.
func (b button) Ask(question string) button { b.Question = question; return b }
