package receiver

import (
	"encoding/json"
	"fmt"

	"github.com/payezz/connect-relay/tenants/event"
)

// Data decodes an event's data. Package event has a struct for each type of
// the catalog, such as event.PaymentSucceeded for payment_intent.succeeded.
func Data[T any](e event.Event) (data T, err error) {
	if err := json.Unmarshal(e.Data, &data); err != nil {
		return data, fmt.Errorf("read the data of %s as %T: %w", e.Type, data, err)
	}
	return data, nil
}
