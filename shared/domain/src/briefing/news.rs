//! Mail that started no run, as a briefing passes it on.

use super::Briefing;
use crate::Interface;
use crate::inbox::NewsItem;
use crate::mention::Scan;
use crate::text::{fence, head};

const ITEM_BYTES: usize = 1_000;

impl Briefing<'_> {
    pub(super) fn news(&self) -> Option<String> {
        if self.news.is_empty() {
            return None;
        }
        let mut lines = vec!["## Messages since your last run, for your information only".into()];
        if self.news.omitted > 0 {
            lines.push(format!("{} earlier ones are in your inbox's history.", self.news.omitted));
        }
        lines.extend(self.news.items.iter().filter_map(|item| self.news_item(item)));
        Some(lines.join("\n"))
    }

    fn news_item(&self, &NewsItem { seq, from, squad, comment }: &NewsItem) -> Option<String> {
        let said = self.overheard.iter().find(|it| (it.thread, it.seq()) == comment)?;
        let author = from.and_then(|id| self.directory.actor(id));
        let author = author.map_or("Squadpost".into(), |it| format!("{:?}", it.name.as_str()));
        let squad = squad.and_then(|id| self.directory.squad(id));
        let squad = squad.map(|it| format!(" in {:?}", it.name.as_str())).unwrap_or_default();
        let body = Scan::new(&said.body).links().with_labels();
        let cut = match self.interface {
            _ if body.len() <= ITEM_BYTES => String::new(),
            Interface::Cli => format!(", cut short (`squadpost inbox --show {seq}` has it all)"),
            Interface::Mcp => format!(", cut short (the `inbox` tool's `show: {seq}` has it all)"),
        };
        let (at, quoted) = (said.created_at, fence(head(&body, ITEM_BYTES)));
        Some(format!("m{seq} from {author}{squad} at {at}{cut}:\n{quoted}"))
    }
}
