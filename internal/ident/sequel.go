package ident

import (
	"strings"

	"github.com/oklog/ulid/v2"
)

// Sequel derives the id of the one event of a type that follows from another event.
func Sequel(eventID, eventType string) string {
	first, _ := ulid.Parse(strings.TrimPrefix(eventID, EventPrefix)) // only its time is used, and any time will do
	return Event(first.Timestamp(), eventType, eventID)
}
