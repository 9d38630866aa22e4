package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"
)

// tenant is derived from its number alone, so the pass-through's process knows it too.
type tenant struct {
	id, account, secret string
}

// Stripe's ids hold the last accountLength characters of their account's.
const accountLength = 10

func makeTenants(count int) []tenant {
	all := make([]tenant, count)
	for n := range all {
		sum := sha256.Sum256([]byte(strconv.Itoa(n)))
		account := make([]byte, 5+accountLength)
		for i := range account {
			account[i] = base62[sum[i]%62]
		}
		all[n] = tenant{
			id:      fmt.Sprintf("tenant-%05d", n),
			account: "acct_1" + string(account),
			secret:  "whsec_" + base64.StdEncoding.EncodeToString(sum[:]),
		}
	}
	return all
}

// span is the tenants numbered from first, up to but without end.
type span struct{ first, end int }

func (s span) size() int { return s.end - s.first }

// sign is the hex HMAC-SHA256 of prefix and body, which all the systems' signatures are made of.
// It is written here so that deliveries are not checked by the code that signed them.
func sign(secret, prefix string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(prefix))
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}
