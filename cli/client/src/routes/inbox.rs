//! The caller's inbox, and the seat that says which session reads it.

use squadpost_wire::{
    Ack, Acked, Empty, HistoryQuery, LeaveSeat, Message, Page, PageQuery, Poll, Polled, Seat,
    Skipped, TakeSeat,
};

use super::Answered;
use crate::Client;
use crate::call::Call;

impl Client {
    pub fn poll(&self, poll: &Poll) -> Answered<Polled> {
        self.send(Call::post("/inbox/poll", poll).repeatable().waiting(poll.wait))
    }

    pub fn acknowledge(&self, cursor: &str) -> Answered<Acked> {
        self.ack(&Ack { cursor: cursor.to_owned(), ..Ack::default() })
    }

    pub fn ack(&self, ack: &Ack) -> Answered<Acked> {
        self.send(Call::post("/inbox/ack", ack).repeatable())
    }

    pub fn skip_inbox(&self) -> Answered<Skipped> {
        self.send(Call::post("/inbox/skip", &Empty {}))
    }

    /// Read and skipped messages too, from the one whose number is above `after`.
    pub fn inbox_history(&self, after: Option<u64>, range: PageQuery) -> Answered<Page<Message>> {
        let query = HistoryQuery { after, ..HistoryQuery::default() };
        self.list(&Call::get("/inbox").query(&query), range)
    }

    pub fn seat(&self) -> Answered<Seat> {
        self.send(Call::get("/seat"))
    }

    pub fn take_seat(&self, take: &TakeSeat) -> Answered<Seat> {
        self.send(Call::put("/seat", take))
    }

    pub fn leave_seat(&self, session: &str) -> Answered<Seat> {
        self.send(Call::delete("/seat").query(&LeaveSeat { session: session.to_owned() }))
    }
}
