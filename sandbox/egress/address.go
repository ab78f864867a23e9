package egress

import (
	"net"
	"net/netip"
	"slices"
)

// global6 is the only part of IPv6 allocated to the internet. Outside it lie loopback, link-local,
// unique-local, multicast, and the forms that embed an IPv4 address (mapped, compatible, NAT64).
var global6 = netip.MustParsePrefix("2000::/3")

var special = prefixes(
	"0.0.0.0/8", "127.0.0.0/8", // this host
	"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", // private, and carrier-grade NAT
	"169.254.0.0/16", "168.63.129.16/32", // link-local, and the services of cloud hosts
	"192.0.0.0/24", "192.88.99.0/24", "198.18.0.0/15", "224.0.0.0/3", // protocols, benchmarks, multicast, reserved
	"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20", // documentation
	"2001::/23", "2002::/16", // Teredo and other protocols, 6to4
)

func prefixes(texts ...string) (parsed []netip.Prefix) {
	for _, text := range texts {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}

// public reports whether address is an ordinary one on the internet.
func public(address netip.Addr) bool {
	return (address.Is4() || global6.Contains(address)) &&
		!slices.ContainsFunc(special, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// own reports whether address may be one of this machine's, whose services a public address would
// reach from behind the firewall.
func own(address netip.Addr) bool {
	assigned, err := net.InterfaceAddrs()
	return err != nil || slices.ContainsFunc(assigned, func(a net.Addr) bool {
		prefix, err := netip.ParsePrefix(a.String())
		return err == nil && prefix.Addr().Unmap() == address
	})
}
