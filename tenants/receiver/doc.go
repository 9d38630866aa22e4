// Package receiver is the tenant's half of the relay: an inbox in the tenant's
// own PostgreSQL that neither loses a payment nor applies one twice.
//
// An [Inbox] is an [net/http.Handler]. It verifies a delivery, commits it, and
// only then answers 200. [Inbox.Run] does the work afterwards: it calls a
// [Func] inside the transaction that marks the event done, so the function's
// writes and the mark are committed together or not at all.
//
// An event moves through four states:
//
//	received -> processing -> done
//	               ^  |
//	               |  v
//	              failed
//
// A second delivery of an event that is received, processing or done changes
// nothing. A second delivery of a failed one makes it due at once. After its
// last attempt an event stays failed, in the failure queue: [Config.Alert]
// tells a person, [Inbox.Failed] lists it and [Inbox.Requeue] tries it again.
//
// A tenant that the relay cannot reach sets [Config.Feed], and the inbox
// fetches its events instead.
//
// Any number of processes may share an inbox. It keeps no state in a database
// session, so it works through PgBouncer in transaction mode.
package receiver
