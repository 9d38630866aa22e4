// Package egress is the relay's only way out to a tenant: the rules for
// destinations, and an HTTP client that enforces them on the address dialled.
package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"code.dny.dev/ssrf"
)

var (
	special   = ssrf.New(ssrf.WithAnyPort())
	loopback  = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	linkLocal = []netip.Prefix{netip.MustParsePrefix("169.254.0.0/16"), netip.MustParsePrefix("fe80::/10")}

	errPrivate   = errors.New("a private or special address outside the tenant's allowed_networks")
	errPlainHTTP = errors.New("plain HTTP outside the tenant's allowed_networks; use https")
)

// checkAddr says why a tenant with these grants may not connect to an address.
func checkAddr(addr netip.Addr, plainHTTP bool, allowed []netip.Prefix) error {
	addr = addr.Unmap().WithZone("") // ::ffff:127.0.0.1 reaches 127.0.0.1
	switch {
	case granted(addr, allowed):
		return nil
	case special.SafeAddr(addr) != nil:
		return errPrivate
	case plainHTTP:
		return errPlainHTTP
	}
	return nil
}

func granted(addr netip.Addr, allowed []netip.Prefix) bool {
	// Cloud credentials are served on link-local addresses, and 0.0.0.0 reaches this machine.
	if addr.IsLinkLocalUnicast() || addr.IsUnspecified() || addr.IsMulticast() {
		return false
	}
	return slices.ContainsFunc(allowed, func(grant netip.Prefix) bool {
		// A wide grant such as 0.0.0.0/0 must not open the relay's own machine.
		return grant.Contains(addr) && (!addr.IsLoopback() || within(grant, loopback))
	})
}

func within(grant netip.Prefix, ranges []netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(r netip.Prefix) bool {
		return r.Contains(grant.Addr()) && r.Bits() <= grant.Bits()
	})
}

// ParseGrant reads a tenant's allowed_networks. A bare address stands for itself alone.
func ParseGrant(cidrs []string) ([]netip.Prefix, error) {
	grants := make([]netip.Prefix, 0, len(cidrs))
	for _, cidr := range cidrs {
		cidr = strings.TrimSpace(cidr)
		grant, err := netip.ParsePrefix(cidr)
		if addr, notAddr := netip.ParseAddr(cidr); notAddr == nil {
			grant, err = addr.Prefix(addr.BitLen())
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("%q is not a network such as 10.20.0.0/16", cidr)
		case grant.Addr().Is4In6():
			return nil, fmt.Errorf("%q is an IPv4 network in IPv6 form; write it as IPv4", cidr)
		case within(grant.Masked(), linkLocal):
			return nil, fmt.Errorf("%q is link-local, which cannot be granted", cidr)
		}
		if !slices.Contains(grants, grant.Masked()) {
			grants = append(grants, grant.Masked())
		}
	}
	return grants, nil
}
