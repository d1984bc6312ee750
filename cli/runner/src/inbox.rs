//! A served agent's inbox: where the runner waits, and passes news on to the next briefing.

use squadpost_client::Error;
use squadpost_render::notices;
use squadpost_wire::{Ack, Message, Poll, Polled, StartAt};

use crate::agents::Agent;

pub(crate) fn open(agent: &Agent, backlog: bool) -> Result<(), Error> {
    // A first poll skips what is waiting, and a direct message that was skipped is not run.
    let from = backlog.then_some(StartAt::Start);
    fetch(agent, &Poll { from, limit: Some(1), leave_tasks: backlog, ..Poll::default() }).map(drop)
}

/// Acknowledges a page of mail, and says whether there was any.
pub(crate) fn read(agent: &Agent, wait: u64) -> Result<bool, Error> {
    let page = fetch(agent, &Poll { wait: Some(wait), leave_tasks: true, ..Poll::default() })?;
    if page.messages.is_empty() {
        return Ok(false);
    }
    let news: Vec<_> = page.messages.iter().filter(|message| !message.has_task).collect();
    let keep_news = !news.is_empty();
    agent.client.ack(&Ack { cursor: page.cursor, leave_tasks: true, keep_news })?;
    for Message { seq, from, via, .. } in news {
        agent.log("noted", format_args!("message {seq} from {} via {via}", from.name));
    }
    Ok(true)
}

fn fetch(agent: &Agent, poll: &Poll) -> Result<Polled, Error> {
    let page = agent.client.poll(poll)?;
    // The skipped message may well be the very one whose task is about to start.
    let comfort = if page.value.skipped > 0 { " Tasks on issues still run." } else { "" };
    (notices(&page.value) + comfort).lines().for_each(|notice| agent.log("inbox", notice));
    Ok(page.value)
}
