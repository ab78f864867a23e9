// Package gate is the protocol between the daemon and mosaic-init, PID 1 of every sandbox. It is
// not API.
//
// The init reads a Plan, reports Ready and waits. It starts the program only on the word Go, so
// silence, garbage and end of file all leave the gate shut. End of file at any later time ends the
// init, and with it every process in the sandbox.
package gate

import (
	"encoding/binary"
	"errors"
)

// The descriptors that the init inherits.
const (
	ControlFD = 3 + iota // a SOCK_SEQPACKET socket to the daemon
	PlanFD
	StdinFD
	StdoutFD
	StderrFD
	ChannelFD // only if Plan.Channel is set
)

// Go is the only message that the daemon sends.
const Go = "go"

// Kind says what a Report is about.
type Kind byte

const (
	// Ready carries the init's start time, a pidfd for it, and the listener if one was planned.
	Ready Kind = 1 + iota
	// Started says that the program was executed.
	Started
	// BadDir and BadProgram say that it was not, and carry the errno.
	BadDir
	BadProgram
	// Exited carries the program's wait status.
	Exited
)

// Flags in an Exited report: what the init saw used up when the program ended.
const (
	ScratchFull byte = 1 << iota
	ProcessesFull
)

// Report is one message from the init.
type Report struct {
	Kind  Kind
	Flags byte
	Value int64
}

// ReportSize is the length of every encoded Report.
const ReportSize = 10

// Encode returns the report as one packet.
func (r Report) Encode() []byte {
	return binary.LittleEndian.AppendUint64([]byte{byte(r.Kind), r.Flags}, uint64(r.Value))
}

// DecodeReport reverses Report.Encode.
func DecodeReport(packet []byte) (Report, error) {
	if len(packet) != ReportSize {
		return Report{}, errors.New("malformed report from mosaic-init")
	}
	return Report{Kind(packet[0]), packet[1], int64(binary.LittleEndian.Uint64(packet[2:]))}, nil
}
