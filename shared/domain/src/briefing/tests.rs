use super::{Briefing, Parent};
use crate::inbox::News;
use crate::testing::*;
use crate::{Interface, SquadId};

/// An estimate that errs high: a token for every six letters of a word or fewer, and one for
/// each digit, mark and line break.
fn tokens(text: &str) -> usize {
    let words = text.split(|it: char| !it.is_alphabetic()).map(|word| word.len().div_ceil(6));
    words.sum::<usize>() + text.chars().filter(|&it| !it.is_alphabetic() && it != ' ').count()
}

/// With every section, and as little as can be in each that users wrote.
fn briefing(situation: &Situation, interface: Interface) -> String {
    let parent = situation.thread().issue().map(|_| situation.issue(1));
    let briefing = Briefing {
        task: situation.task_of("rival"),
        agent: situation.actor("rival"),
        interface,
        thread: situation.thread(),
        opening: None,
        triggers: &situation.comments[..1],
        omitted: 0,
        questions: &[],
        earlier: &[],
        parent: parent.map(|thread| Parent { thread, opening: None, comments: &[] }),
        children: &[],
        before: &[],
        news: &News::default(),
        overheard: &[],
        squad: situation.directory.squad(id::<SquadId>("ops")),
        humans: &[id("owner")],
        directory: &situation.directory,
        settings: &situation.settings,
    };
    briefing.write()
}

#[test]
fn its_own_text_stays_under_500_tokens() {
    let leading = on_squad_issue().splits_off("ops").on(2).run_of("rival");
    let conversing = in_conversation("owner", "rival", None).says("hi").run_of("rival");
    for situation in [leading, conversing] {
        for interface in [Interface::Cli, Interface::Mcp] {
            let text = briefing(&situation, interface);
            assert!(tokens(&text) < 500, "{} tokens in {text}", tokens(&text));
        }
    }
}
