use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use uuid::Uuid;

use super::*;
use crate::{Actor, ActorId, ActorKind, Party, Timestamp};

const NAMES: [&str; 10] =
    ["web", "web-dev", "Bo", "Bo[QA] Two", "张桐", "さくら", "Zoë", "a_b", "c++", "types"];

struct Team {
    directory: Directory,
    names: BTreeMap<NameKey, PartyId>,
}

impl Team {
    fn of(names: &[&str]) -> Self {
        let mut team = Self { directory: Directory::default(), names: BTreeMap::new() };
        for (number, name) in (0xa1..).zip(names) {
            let (id, name) = (ActorId(Uuid::from_u128(number)), Name::new(name).unwrap());
            team.names.insert(name.key(), id.into());
            team.directory.insert(Party::Actor(Actor::new(
                id,
                name,
                ActorKind::Agent,
                Timestamp::default(),
            )));
        }
        team
    }

    /// Goes the way that a request does: only the names that were looked up are known.
    fn find<'a>(&self, body: &'a str) -> Found<'a> {
        let scan = Scan::new(body);
        let mut names = self.names.clone();
        if let Some(wanted) = scan.lookups() {
            names.retain(|key, _| wanted.contains(key));
        }
        scan.find(&names)
    }

    fn id(&self, name: &str) -> PartyId {
        self.names[&NameKey::of(name)]
    }

    /// Replaces each `{name}` with that agent's link.
    fn fill(&self, template: &str) -> String {
        self.names.values().fold(template.to_owned(), |text, &id| {
            let name = self.directory.party(id).unwrap().name();
            text.replace(&format!("{{{name}}}"), &link(id, PartyKind::Agent, name))
        })
    }
}

#[track_caller]
fn check(body: &str, stored: &str) {
    let team = Team::of(&NAMES);
    let (body, stored) = (team.fill(body), team.fill(stored));
    let found = team.find(&body);
    assert_eq!(found.rewrite(&team.directory), stored);
    assert!(!found.parties().is_empty(), "{body:?} mentions nobody");
    assert_eq!(team.find(&stored).parties(), found.parties(), "{stored:?} reads differently");
}

#[track_caller]
fn check_quiet(body: &str) {
    let team = Team::of(&NAMES);
    let body = team.fill(body);
    let found = team.find(&body);
    assert_eq!((found.parties(), &found.unknown), (vec![], &vec![]), "{body:?}");
}

fn muted(body: &str) -> Vec<(String, Mute)> {
    let team = Team::of(&NAMES);
    let body = team.fill(body);
    let parts = |warning| match warning {
        Warning::Muted { written, mute, .. } => (written, mute),
        other => panic!("{other:?}"),
    };
    team.find(&body).muted().into_iter().map(parts).collect()
}

#[test]
fn a_bare_name_is_stored_as_its_link() {
    check("@web, please\r\n\r\n  go", "{web}, please\r\n\r\n  go");
    check("| a |\n|---|\n| @web |", "| a |\n|---|\n| {web} |");
    check("- [ ] @web's turn", "- [ ] {web}'s turn");
}

#[test]
fn the_longest_name_wins() {
    check("@web-dev and @web.", "{web-dev} and {web}.");
    check("@Bo[QA] Two or @Bo[QA]", "{Bo[QA] Two} or {Bo}[QA]");
    check("@c++!", "{c++}!");
}

#[test]
fn any_case_form_or_at_sign_works() {
    check("@WEB ＠ｗｅｂ @zoe\u{308}", "{web} {web} {Zoë}");
    check("@a\\_b", "{a_b}");
}

#[test]
fn punctuation_and_emphasis_around_a_name_work() {
    check("**@web** _@Bo_ (@web) ~~@web~~", "**{web}** _{Bo}_ ({web}) ~~{web}~~");
    check("@web/@Bo,@Zoë", "{web}/{Bo},{Zoë}");
    check("@Bo[QA] Two/@web", "{Bo[QA] Two}/{web}");
    check("Done!@web...go", "Done!{web}...go");
    check("\\\\@web", "\\\\{web}");
}

#[test]
fn chinese_and_japanese_need_no_spaces() {
    check("请@张桐看一下@webお願い", "请{张桐}看一下{web}お願い");
    check("＠さくらさん、@张桐@web", "{さくら}さん、{张桐}{web}");
    check("见https://a.example/x，@张桐", "见https://a.example/x，{张桐}");
}

#[test]
fn the_start_of_a_longer_word_is_an_unknown_name() {
    let team = Team::of(&NAMES);
    let found = team.find("@website, @web-design. @web_2 @Bob @website");
    assert_eq!(found.parties(), []);
    assert_eq!(found.unknown, ["website", "web-design", "web_2", "Bob"]);
}

#[test]
fn code_quotes_and_html_comments_wake_nobody() {
    for mention in ["@web", "{web}"] {
        for frame in [
            "`X`",
            "``a ` X``",
            "```\nX\n```",
            "~~~\nX",
            "    X",
            "> X",
            "> a\nX",
            "- > X",
            "<!-- X -->",
            "a <!-- X --> b",
            "<!--\n\nX\n\n-->",
            "a <code>X</code>",
            "<pre>\n\nX\n</pre>",
            "<blockquote>\n\nX\n\n</blockquote>",
        ] {
            for line_end in ["\n", "\r\n", "\r"] {
                let body = frame.replace('X', mention).replace('\n', line_end);
                check_quiet(&body);
                assert_eq!(muted(&body).len(), 1, "{body:?} gets no warning");
            }
        }
    }
    check("<code>@Bo</code> `x` @web", "<code>@Bo</code> `x` {web}");
}

#[test]
fn a_tag_that_is_never_closed_mutes_no_prose_after_it() {
    for before in [
        "It returns Option<A>. ",
        "Use a <pre> tag.\n\n",
        "<code> is broken.\n\n",
        "- see <a href=x>\n- ",
        "<a href=x>\n\n",
        "Vec<Q> and <q>@Bo</q> ",
    ] {
        check(&format!("{before}@web <a>x</a>"), &format!("{before}{{web}} <a>x</a>"));
    }
    check_quiet("a <code>\n\n@web\n\n</code>");
    check_quiet("<blockquote>\n\n@web");
}

#[test]
fn a_typed_line_end_counts_as_a_space() {
    check(r"Plan made.\n\n@web\n@Bo go\t@Zoë", r"Plan made.\n\n{web}\n{Bo} go\t{Zoë}");
    check(r"https://a.example\r\n@web", r"https://a.example\r\n{web}");
}

#[test]
fn a_block_of_code_ends_with_any_line_ends() {
    check("```\r@Bo\r```\r@web\r", "```\r@Bo\r```\r{web}\r");
}

#[test]
fn a_name_that_wakes_nobody_is_warned_of_with_the_cause() {
    for (body, mute) in [
        ("`@web`", Mute::Code),
        ("```\n@web\n```", Mute::Code),
        ("> a\n`@web`", Mute::Quotation),
        ("<div>\n@web", Mute::Html),
        ("see <a href=x> @web", Mute::Html),
        ("[@web](https://a.example)", Mute::Link),
        ("https://a.example/@web", Mute::Link),
        ("[todo]: @web", Mute::Markup),
        ("\\@web", Mute::Escaped),
        ("thanks@web", Mute::Joined),
        ("@web/Bo", Mute::Joined),
    ] {
        assert_eq!(muted(body), [("@web".to_owned(), mute)], "{body:?}");
    }
    for body in ["`@web` @web", "`@nobody` `@website`", "me@web.example", "{web}"] {
        assert_eq!(muted(body), [], "{body:?}");
    }
}

#[test]
fn addresses_scopes_and_escapes_wake_nobody() {
    for body in [
        "https://a.example/@web",
        "<https://a.example/@web>",
        "www.a.example?u=x,@web",
        "a.example/@web",
        "[@web](https://a.example)",
        "![@web](a.png)",
        "me@web",
        "me+@web",
        "<me@web.example>",
        "@types/node",
        "@types/*",
        "@types/*`glob`*",
        "node_modules/@types",
        "@web@social.example",
        "\\@web",
        "&#64;web",
        "@ web",
        "@@",
    ] {
        check_quiet(body);
    }
}

#[test]
fn a_links_id_decides_however_it_is_spelt() {
    let id = Team::of(&NAMES).id("web").0;
    for written in [
        format!("[@Bo](mention://agent/{id})"),
        format!("[*x*](MENTION://squad/{:X}/ \"title\")", id.simple()),
        format!("[](<mention://member/{id}>)"),
        format!("<mention://agent/{id}>"),
    ] {
        check(&written, "{web}");
    }
}

#[test]
fn only_a_wrong_label_is_warned_of() {
    let team = Team::of(&NAMES);
    let body = team.fill(&format!("{{Bo[QA] Two}} @WEB [@Bo](mention://agent/{})", team.id("web")));
    assert_eq!(
        team.find(&body).mismatches(&team.directory),
        [Warning::LabelMismatch { party: team.id("web"), label: "@Bo".into() }]
    );
}

#[test]
fn a_link_without_an_id_is_an_unknown_name() {
    assert_eq!(Team::of(&NAMES).find("[@web](mention://agent/web)").unknown, ["web"]);
}

#[test]
fn a_body_of_at_signs_is_read_against_every_name() {
    let body = "@x ".repeat(500) + "@web";
    assert_eq!(Scan::new(&body).lookups(), None);
    check(&body, &body.replace("@web", "{web}"));
}

#[test]
fn a_long_table_is_one_and_a_hollow_one_is_prose() {
    // Only in a table does a pipe end a code span.
    let (head, row) = (format!("{}\n{}\n", "|a".repeat(50), "|-".repeat(50)), "`|@web|`\n");
    let full = format!("{head}{}", format!("{}\n", "|x".repeat(50)).repeat(500));
    check(&format!("{full}{row}"), &format!("{full}`|{{web}}|`\n"));
    let hollow = format!("{head}{}{row}", "x\n".repeat(500));
    check_quiet(&hollow);
    check(&format!("{hollow}@web"), &format!("{hollow}{{web}}"));
}

#[test]
fn a_name_is_read_no_further_than_a_name_can_go() {
    check(&format!("@web{}x", "_".repeat(100)), &format!("{{web}}{}x", "_".repeat(100)));
    let buried = format!("@web{}", "\u{301}".repeat(2_000));
    assert_eq!(Team::of(&NAMES).find(&buried).parties(), []);
}

fn bodies() -> impl Strategy<Value = String> {
    let pieces = [
        "@web",
        "@web-dev",
        "@Bo[QA] Two",
        "＠张桐",
        "@nobody",
        "@",
        " ",
        " ",
        "\n",
        "\n\n",
        "`",
        "*",
        "_",
        "[",
        "]",
        "(",
        ")",
        "!",
        "\\",
        "> ",
        "|",
        "/",
        "-",
        ".",
        "x",
        "请",
        "\r",
        "\\n",
        "<a>",
        "</a>",
        "<!--",
        "-->",
        "https://a.example/",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..14)
        .prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn rewriting_is_idempotent(body in bodies()) {
        let team = Team::of(&NAMES);
        let stored = team.find(&body).rewrite(&team.directory);
        prop_assert_eq!(team.find(&stored).rewrite(&team.directory), stored);
    }

    #[test]
    fn rewriting_touches_nothing_but_the_mentions(body in bodies()) {
        let team = Team::of(&NAMES);
        let stored = team.find(&body).rewrite(&team.directory);
        let undone = NAMES.iter().fold(stored, |text, name| text.replace(&team.fill(&format!("{{{name}}}")), &format!("@{name}")));
        prop_assert_eq!(undone.replace('＠', "@"), body.replace('＠', "@"));
    }

    #[test]
    fn no_name_breaks_out_of_its_link(name in r"[a-b\[\]()\\*_`<>&|!~#;: @]{1,12}", before in r"[`*_\[|x ]{0,3}") {
        prop_assume!(Name::new(&name).is_ok());
        let team = Team::of(&[&name]);
        let body = team.fill(&format!("x{before} {{{}}} y", name.trim()));
        let found = team.find(&body);
        prop_assert_eq!(found.parties(), [team.id(&name)]);
        prop_assert_eq!(found.mismatches(&team.directory), []);
    }

    #[test]
    fn any_text_can_be_scanned(body in r"(\PC|[@\n\[\]`>]){0,40}") {
        let team = Team::of(&NAMES);
        prop_assert!(team.find(&body).rewrite(&team.directory).len() >= body.len());
    }
}
