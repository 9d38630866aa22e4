package wire

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// object is a JSON object of no fixed shape: the platform's own events pass through here too.
type object = map[string]any

// toPayzor gives data the names that Payzor's receivers read. It drops
// nothing, so that fromPayzor can give the catalog's fields back.
func toPayzor(data []byte, tenantID string) ([]byte, error) {
	return reshape(data, func(o object) object {
		o = respell(o, camelCase, strings.ToUpper)
		if payment, ok := o["paymentIntentId"].(string); ok && payment != "" {
			move(o, "chargeId", "stripeChargeId")
			o["chargeId"] = payment
		}
		if reference, ok := o["reference"].(object); ok && reference["id"] != nil {
			o["reference"], o["referenceKind"] = reference["id"], reference["kind"]
		}
		if _, given := o["merchantId"]; !given {
			o["merchantId"] = tenantID
		}
		return o
	})
}

func fromPayzor(data []byte) ([]byte, error) {
	return reshape(data, func(o object) object {
		if payment, ok := o["paymentIntentId"].(string); ok && payment != "" {
			delete(o, "chargeId")
			move(o, "stripeChargeId", "chargeId")
		}
		if kind, ok := o["referenceKind"]; ok {
			o["reference"] = object{"kind": kind, "id": o["reference"]}
			delete(o, "referenceKind")
		}
		return respell(o, snakeCase, strings.ToLower)
	})
}

func reshape(data []byte, change func(object) object) ([]byte, error) {
	var o object
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // a float would round large amounts
	if err := decoder.Decode(&o); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(change(o))
	return bytes.TrimSpace(out.Bytes()), err
}

func move(o object, from, to string) {
	if value, ok := o[from]; ok {
		o[to] = value
		delete(o, from)
	}
}

// respell changes keys and currency codes at every depth, except inside metadata, which is the user's.
func respell(o object, key, currency func(string) string) object {
	var walk func(value any) any
	walk = func(value any) any {
		switch value := value.(type) {
		case object:
			return respell(value, key, currency)
		case []any:
			for i := range value {
				value[i] = walk(value[i])
			}
		}
		return value
	}

	respelled := make(object, len(o))
	// In order, so that two keys with one new spelling give the same bytes every time.
	for _, name := range slices.Sorted(maps.Keys(o)) {
		value := o[name]
		if code, ok := value.(string); ok && strings.HasSuffix(strings.ToLower(name), "currency") {
			value = currency(code)
		} else if name != "metadata" {
			value = walk(value)
		}
		respelled[key(name)] = value
	}
	return respelled
}

func camelCase(name string) string {
	out := make([]byte, 0, len(name))
	for i := range len(name) {
		if c := name[i]; i > 1 && name[i-1] == '_' && 'a' <= c && c <= 'z' {
			out[len(out)-1] = c - 'a' + 'A'
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

func snakeCase(name string) string {
	var out strings.Builder
	for i, r := range name {
		if i > 0 && 'A' <= r && r <= 'Z' {
			out.WriteByte('_')
			r = unicode.ToLower(r)
		}
		out.WriteRune(r)
	}
	return out.String()
}
