package terminal_test

import (
	"context"
	"errors"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/terminal"
)

const (
	up, down, left   = "\x1b[A", "\x1b[B", "\x1b[D"
	pageUp, ctrlEnd  = "\x1b[5~", "\x1b[1;5F"
	ctrlC, ctrlD     = "\x03", "\x04"
	ctrlO, ctrlT     = "\x0f", "\x14"
	escape, ctrlHome = "\x1b", "\x1b[1;5H"
)

func TestEachWayOfBreakingALineKeepsOnePrompt(t *testing.T) {
	r := start(t, 80, 24, standing(idle))
	r.press("\ralt\x1b\rshift\x1b[13;2uctrl\nbackslash\\\r👩‍👩‍👧é" + left + "\x7fend ")
	r.see("› alt", "  backslash", "  end é")
	r.press("\r")
	r.wantRequests("say alt\nshift\nctrl\nbackslash\nend é")
}

func TestAPasteIsKeptExactlyAndNeverSendsItself(t *testing.T) {
	r := start(t, 80, 24, standing(idle))
	r.press("\x1b[200~/stop\rall:\r\n\tmake\r\x1b[201~")
	r.see("› /stop", "      make")
	r.press("typed\r")
	r.wantRequests("say /stop\nall:\n\tmake\ntyped")
}

func TestHistoryComesFromTheConversationAndKeepsUnsentText(t *testing.T) {
	r := start(t, 80, 24,
		said(schemas.EventPrompt, "first"), said(schemas.EventPrompt, "second\nof two lines"), standing(idle))
	r.see("coder")
	r.press("unsent" + up + up + up)
	r.see("› first")
	r.press(down + down)
	r.see("› unsent")
	r.press(ctrlC + up + "\r")
	r.wantRequests("say unsent")
}

func TestAFailedSayGoesBackInTheBoxWithWhatFollowedIt(t *testing.T) {
	r := start(t, 80, 24, standing(idle))
	verdict := make(chan error)
	r.locked(func() { r.answer = func(context.Context, string) error { return <-verdict } })
	r.press("one\rtwo\rthree" + ctrlD)
	r.see("Detaching once")
	verdict <- errors.New("the queue is full")
	r.see("Not sent: the queue is full", "› one", "  three")
	r.press("\r" + ctrlD)
	r.see("Detaching once")
	verdict <- nil
	r.wantRequests("say one", "say one\ntwo\nthree")
	r.wantEnding(terminal.Detached)
}

func TestCommandsStayLocalAndPathsAreText(t *testing.T) {
	r := start(t, 80, 40, standing(idle))
	r.see("read-only (Ctrl+T")
	for _, line := range []string{"/llama", " /login openai", "/compact all but the tests", "/stop the server please"} {
		r.press(line + "\r")
		r.see("Not sent", line)
		r.press(ctrlC)
	}
	r.press("/he\t\r/who\r")
	r.see("Alt+Enter", "owner (you), in control", "22222222    colleague, observing")
	r.press("/etc/hosts\r/tmp is full again\r" + ctrlT + "/write\r/give stranger\r/give colleague\r/give 2222\r/stop\r")
	r.wantRequests("say /etc/hosts", "say /tmp is full again", "assign", "assign",
		"transfer 22222222", "transfer 22222222", "stop")
	r.emit(said(schemas.EventNotice, "Stopped by owner."))
	r.see("Stopped by owner.")
	r.followEnd <- nil
	r.wantEnding(terminal.Stopped)
	r.see("Stopped by owner.", "!coder")
}

func TestStepsAreListedAndShownAndOnlyANumberIsRewoundTo(t *testing.T) {
	r := start(t, 80, 40, standing(idle))
	r.see("coder")
	r.press("/rewind\r")
	r.see("step 1", "bash make")
	r.press("/diff 1\r")
	r.see("-old", "+new")
	r.press("/rewind first\r")
	r.see("A step is a number")
	r.press("/rewind 1\r/rewind undo\r")
	r.wantRequests("steps", "diff 1", "rewind 1", "rewind 0")
}

func TestAnObserverCanOnlyTakeControlAndThenHasItsTextBack(t *testing.T) {
	r := start(t, 80, 24, standing(idle))
	r.press("half a thought")
	r.see("› half a thought")
	r.emit(standing(func(s *schemas.Standing) { observing(s); working(s) }))
	r.see("control: colleague", "!›")
	r.press("hello\r" + ctrlT + ctrlC + "/tmp is full again\r")
	r.see("You are observing", "/tmp is full again")
	r.press(ctrlC + "/take\r")
	r.wantRequests("transfer 11111111")
	r.emit(standing(idle))
	r.see("› half a thought", "control: you")
}

func TestEscAndCtrlCInterruptAndOnlyASecondCtrlCDetaches(t *testing.T) {
	r := start(t, 80, 24, standing(working))
	r.see("Working")
	r.press("later\r")
	r.emit(standing(func(s *schemas.Standing) {
		s.Working = true
		s.Queued = 1
	}))
	r.see("1 queued", "↳ later")
	r.press(escape)
	r.wantRequests("say later", "interrupt")
	r.emit(schemas.Event{Kind: schemas.EventSettled, Outcome: string(schemas.TurnAborted)})
	r.see("■ Interrupted", "!failed")
	r.press("text" + ctrlC + ctrlC)
	r.see("Ctrl+C again", "!text")
	r.wantRequests("interrupt")
	r.press(ctrlC)
	r.wantEnding(terminal.Detached)
}

func TestEveryEndingRestoresTheTerminal(t *testing.T) {
	revoked := errors.New("the grant was revoked")
	for name, test := range map[string]struct {
		end  func(*rig)
		want error
	}{
		"Ctrl+D":  {end: func(r *rig) { r.press(ctrlD) }},
		"/detach": {end: func(r *rig) { r.press("/detach\r") }},
		"context": {end: func(r *rig) { r.leave() }},
		"error":   {func(r *rig) { r.followEnd <- revoked }, revoked},
	} {
		r := start(t, 80, 24, standing(working))
		test.end(r)
		<-r.done
		r.until("the main screen", func(string) bool { return !r.screen.IsAltScreen() })
		modes, err := unix.IoctlGetTermios(int(r.tty.Fd()), unix.TCGETS)
		if err != nil || modes.Lflag&unix.ECHO == 0 || r.ending != terminal.Detached || !errors.Is(r.err, test.want) {
			t.Errorf("%s: ended with %v, %v, and the modes %+v, %v", name, r.ending, r.err, modes, err)
		}
		r.wantRequests()
	}
}
