package schemas

// NoticeStatus is how far a notice has come.
type NoticeStatus string

// The states of a notice. One that has failed stays in view until it is sent again or discarded.
const (
	NoticePending   NoticeStatus = "pending"
	NoticeDelivered NoticeStatus = "delivered"
	NoticeFailed    NoticeStatus = "failed"
	NoticeDiscarded NoticeStatus = "discarded"
)

// TestEvent is the event of a notice that only tries a channel.
const TestEvent = "test"

// Fact is one named value of a notice.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Notice is one event on its way to one channel. It holds all that leaves the host. Each change records its whole
// state.
//
//schema:body notice.changed
type Notice struct {
	// ID is the same at every attempt.
	ID      ID     `json:"id"`
	Channel string `json:"channel"`
	Event   string `json:"event"`
	Scope   Scope  `json:"scope"`
	Time    Time   `json:"time"`
	Title   string `json:"title"`
	Facts   []Fact `json:"facts"`
	// Next is the command to type.
	Next   string       `json:"next,omitzero"`
	Status NoticeStatus `json:"status"`
	// Problem is why the last attempt failed, and NotBefore when the service said to try again.
	Problem   string `json:"problem,omitzero"`
	NotBefore Time   `json:"notBefore,omitzero"`
}

// TestNotice makes one attempt at a notice through a channel, and answers with the Notice.
//
//schema:parameters notice.test
//schema:answer Notice
type TestNotice struct {
	Channel Label `json:"channel"`
}

// ResendNotices queues again the notices that a channel failed to deliver, or discards them.
//
//schema:parameters notice.resend
//schema:answer Resent
type ResendNotices struct {
	Channel Label `json:"channel"`
	Discard bool  `json:"discard,omitzero"`
}

// Resent answers notice.resend.
type Resent struct {
	Count int `json:"count"`
}
