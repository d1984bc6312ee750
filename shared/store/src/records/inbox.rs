//! Inboxes. Delivery writes the head and the messages; only the reader writes the rest.

use squadpost_domain::inbox::{Head, Message, Skip, Watermark};
use squadpost_domain::seat::Seat;
use squadpost_domain::{ActorId, Timestamp};

use crate::record::{Partition, numbered};
use crate::table::TableError;
use crate::{Address, Listing, Record, Signal, Unit};

stored_as_json!(Head, Watermark, Seat, Message, Skip);

fn partition(actor: ActorId) -> Partition {
    Partition::Of("inbox", actor.0)
}

/// The `seq` of the inbox's newest message, or 0 if it has never had one.
pub async fn last_seq(unit: &Unit, actor: ActorId) -> Result<u64, TableError> {
    Ok(unit.get::<Head>(actor).await?.map_or(0, |head| head.seq))
}

impl Record for Head {
    type Id = ActorId;

    fn at(actor: ActorId) -> Address {
        Address::new(partition(actor), "head")
    }

    fn id(&self) -> ActorId {
        self.actor
    }

    fn signal(&self) -> Option<Signal> {
        Some(Signal::Actor(self.actor))
    }
}

impl Record for Watermark {
    type Id = ActorId;

    fn at(actor: ActorId) -> Address {
        Address::new(partition(actor), "watermark")
    }

    fn id(&self) -> ActorId {
        self.actor
    }
}

impl Record for Seat {
    type Id = ActorId;

    fn at(agent: ActorId) -> Address {
        Address::new(partition(agent), "seat")
    }

    fn id(&self) -> ActorId {
        self.agent
    }
}

pub fn messages(actor: ActorId) -> Listing<Message> {
    Listing::new(partition(actor), "message/")
}

impl Record for Message {
    type Id = (ActorId, u64);

    fn at((actor, seq): Self::Id) -> Address {
        Address::new(partition(actor), numbered("message", seq))
    }

    fn id(&self) -> Self::Id {
        (self.recipient, self.seq)
    }

    fn text(&self) -> Option<&str> {
        self.body.as_deref()
    }

    fn set_text(&mut self, text: String) {
        self.body = Some(text);
    }

    fn expires(&self) -> Option<Timestamp> {
        self.expires_at()
    }
}

/// In the order of their last messages.
pub fn skips(actor: ActorId) -> Listing<Skip> {
    Listing::new(partition(actor), "skip/")
}

impl Record for Skip {
    type Id = (ActorId, u64);

    fn at((actor, last): Self::Id) -> Address {
        Address::new(partition(actor), numbered("skip", last))
    }

    fn id(&self) -> Self::Id {
        (self.actor, self.last)
    }
}
