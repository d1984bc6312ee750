//! Polls, acknowledgements, the watermark and the seat.

mod messages;
mod poll;
mod reader;
mod seat;

squadpost_web::routes! {
    pub fn routes:
    poll::poll,
    poll::ack,
    poll::mark_read,
    poll::skip,
    messages::history,
    seat::get,
    seat::take,
    seat::leave,
}
