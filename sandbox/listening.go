package sandbox

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

var loopback4 = netip.MustParseAddr("127.0.0.1")

// listening lists the addresses at which the TCP servers of a process's network can be reached from within it.
func listening(pid int) (all []netip.AddrPort) {
	for _, table := range []string{"tcp", "tcp6"} {
		file, err := os.Open(fmt.Sprintf("/proc/%d/net/%s", pid, table))
		if err != nil {
			continue // the process has gone, or the kernel has no IPv6
		}
		rows := bufio.NewScanner(file)
		rows.Scan() // the heading
		for rows.Scan() {
			at, listens := listenerIn(rows.Text())
			if !listens {
				break // listeners come first
			}
			all = append(all, at)
		}
		_ = file.Close()
	}
	return all
}

// listenerIn reads a row of the kernel's table, such as "0: 0100007F:1F90 00000000:0000 0A".
func listenerIn(row string) (at netip.AddrPort, listens bool) {
	const listenState = "0A"
	columns := strings.Fields(row)
	if len(columns) < 4 || columns[3] != listenState {
		return at, false
	}
	hexAddress, hexPort, _ := strings.Cut(columns[1], ":") // without one, the port fails below
	raw, badAddress := hex.DecodeString(hexAddress)
	port, badPort := strconv.ParseUint(hexPort, 16, 16)
	for word := raw; len(word) >= 4; word = word[4:] {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	address, valid := netip.AddrFromSlice(raw)
	switch address = address.Unmap(); address {
	case netip.IPv4Unspecified():
		address = loopback4
	case netip.IPv6Unspecified():
		address = netip.IPv6Loopback()
	}
	return netip.AddrPortFrom(address, uint16(port)), valid && badAddress == nil && badPort == nil
}
