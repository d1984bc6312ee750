use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SAMPLE: &str = r#"[subagents]
"prod-*" = false
"*" = true

[agents.lead]
description = "Plans and reviews"
command = "python3 'my agent.py'"

[agents."张桐"]

[squads.web]
leader = "lead"
members = ["@张桐"]
roles = { "张桐" = "Tests" }
instructions = """
Plan first.
Then delegate."""
"#;

fn patterns(list: Option<&Subagents>) -> Vec<(&str, bool)> {
    list.unwrap().0.iter().map(|(pattern, allowed)| (pattern.as_str(), *allowed)).collect()
}

fn workspace_patterns(team: &Team) -> Vec<(&str, bool)> {
    patterns(team.settings.subagents.as_ref().unwrap().as_ref())
}

#[test]
fn a_team_file_is_read_in_its_order() {
    let team = Team::parse(SAMPLE).unwrap();
    assert_eq!(workspace_patterns(&team), [("prod-*", false), ("*", true)]);
    assert_eq!(team.actors[0].launch.command, ["python3", "my agent.py"]);
    let member = &team.squads[0].members[0];
    assert_eq!((member.name.name.as_str(), member.name.line), ("张桐", 13));
    assert_eq!(member.role.as_deref(), Some("Tests"));
    assert_eq!(team.squads[0].instructions.as_deref(), Some("Plan first.\nThen delegate."));
}

#[test]
fn an_agent_has_those_of_the_projects_keys_that_suit_it() {
    let project = "[project]\nruntime = 'claude'\ncommand = '-x'\nallow = ['make']\n\
                   base = 'dev'\nenv = { A = '1', B = '1' }\n";
    let rest = "base = 'dev'\nenv = { A = '1', B = '1' }";
    let claude = "runtime = 'claude'\ncommand = '-x'";
    for (own, whole) in [
        ("", format!("{claude}\nallow = ['make']\n{rest}")),
        ("command = '-y'", format!("runtime = 'claude'\ncommand = '-y'\nallow = ['make']\n{rest}")),
        ("command = './deploy'", format!("command = './deploy'\n{rest}")),
        ("runtime = 'codex'", format!("runtime = 'codex'\nallow = ['make']\n{rest}")),
        ("access = 'read'", format!("{claude}\naccess = 'read'\n{rest}")),
        (
            "worktree = false\nallow = []\nenv.B = '2'",
            format!("{claude}\nworktree = false\nallow = []\nenv = {{ A = '1', B = '2' }}"),
        ),
    ] {
        let launch = |text: String| Team::parse(&text).unwrap().actors.remove(0).launch;
        let found = launch(format!("{project}[agents.a]\n{own}"));
        assert_eq!(found, launch(format!("[agents.a]\n{whole}")), "{own}");
    }
}

#[test]
fn line_ends_and_stray_spaces_change_nothing() {
    for variant in [
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace('\n', "\r"),
        SAMPLE.replace(" = ", "\u{a0}=\u{3000}"),
        SAMPLE.replace("\"lead\"", "\" lead \"").replace("\"prod-*\"", "\"prod-* \""),
        SAMPLE.replace("\n[", "\n \u{a0}\t["),
        format!("\u{feff}{}", SAMPLE.trim_end()),
    ] {
        assert_eq!(Team::parse(&variant), Team::parse(SAMPLE), "{variant:?}");
    }
}

#[test]
fn an_opencode_file_gives_its_maps_and_nothing_else() {
    let team = Team::parse(
        r#"// a comment
        {"model": null, "subagents": {"z*": true, "*": false, "a": true, "z*": false,},
         "agent": {"plan": {"mode": "primary", "description": null, "subagents": {"git-*": true}},
                   "old": {"disable": true}}}"#,
    )
    .unwrap();
    assert_eq!(workspace_patterns(&team), [("*", false), ("a", true), ("z*", false)]);
    let [plan] = &team.actors[..] else { panic!("{:?}", team.actors) };
    assert_eq!(patterns(plan.subagents.as_ref()), [("git-*", true)]);
}

#[test]
fn a_null_a_padded_key_and_a_disabled_agent_change_nothing() {
    for (text, plain) in [
        (r#"{"agents": {"a": {"timeout": null}}, "squads": null}"#, "[agents.a]"),
        (r#"{"agents ": {"a": {" timeout": 5}}}"#, "agents.a.timeout = 5"),
        ("'agents '.a.' timeout' = 5", "agents.a.timeout = 5"),
        ("subagents = { 'a ' = true, a = false }", "subagents.a = false"),
        (
            r#"{"agent": {"a": {}, "all": {"disable": true, "description": 7}}}"#,
            r#"{"agent": {"a": {"disable": "no"}, "all": {"disable": true}}}"#,
        ),
    ] {
        assert_eq!(Team::parse(text), Ok(Team::parse(plain).unwrap()), "{text}");
    }
}

#[test]
fn a_wrong_file_gets_its_line_and_cause() {
    let many: String = (0..501).map(|n| format!("p{n} = true\n")).collect();
    for (text, line, cause) in [
        ("", 1, "describes nothing"),
        ("\n[agent.lead]", 2, "Did you mean `agents`?"),
        ("[agents.a]\ndescripton = 'x'", 2, "Did you mean `description`?"),
        ("[agents.a]\n[agents.张桐]", 2, "needs quotes"),
        ("[agents.web dev]", 1, "needs quotes"),
        ("[agents.gpt-4.1]", 1, "needs quotes"),
        ("[subagents]\nprod-* = false", 2, "needs quotes"),
        ("[subagents]\ngit.x = false", 2, "needs quotes"),
        ("[subagents]\n'*' = 'false'", 2, "true or false"),
        ("[subagents]\n\n' ' = true", 3, "can match no name"),
        (&format!("[subagents]\n{many}"), 1, "at most 500"),
        ("[agents.a]\ndescription = “x”", 2, "straight quotes"),
        ("[agents.a]\n[agents.a]", 2, "duplicate"),
        ("[agents.Web]\n\n[squads.web]\nleader = 'Web'", 3, "same name as `Web` on line 1"),
        ("```toml\n[agents.a]\n```", 1, "Markdown fence"),
        ("{\"subagents\": {\"*\": null}}", 1, "true or false"),
        ("[agents.all]", 1, "reserved"),
        ("[agents.a]\ntimeout = 0", 2, "at least 1"),
        ("[agents.a]\nmax_age_seconds = -1", 2, "whole number"),
        ("[settings]\nchain_budget = 200", 2, "`chain_budget` must be a table"),
        ("[agents.a]\ndaily_budget = { run = 5 }", 2, "Did you mean `runs`?"),
        ("[agents.a]\ndaily_budget.tokens = -1", 2, "`tokens` must be a whole number"),
        ("[agents.a]\ndaily_budget.usd = '$5'", 2, "`usd` must be a number"),
        ("[agents.a]\ndaily_budget.usd = -5", 2, "give dollars from 0"),
        ("[squads.s]\nmembers = []", 1, "needs a `leader`"),
        ("[squads.s]\nleader = 'a'\nmembers = 'a, b'", 3, "square brackets"),
        ("[squads.s]\nleader = 'a'\nroles = { b = 'x' }", 3, "among the `members`"),
        ("{\n\"subagents\": {\"a\": true\n\"b\": true}}", 2, "comma"),
        ("{\"subagents\": {},\n\"subagents\": {}}", 2, "only once"),
        ("{\"model\": \"x\"}", 1, "nothing to apply"),
        ("{\"agents\": {},\n\"model\": \"x\"}", 2, "unknown key `model`"),
        ("[\0a\0g\0", 1, "as UTF-8"),
        ("[agents.a]\nruntime = 'vim'", 2, "`runtime` must be claude, codex"),
        ("[agents.a]\ncommand = [1]", 2, "`command` must be text in quotes, or a list"),
        ("[agents.a]\ncommand = 'say \"hi'", 2, "`command` must be text whose quotes are closed"),
        ("[project]\ndescription = 'x'", 2, "unknown key `description`"),
        ("[project]\nfallback = ['codex', 'vim']", 2, "`fallback` must be claude, codex"),
        ("[project]\nenv = ['A=1']", 2, "`env` must be a table"),
        ("[project]\nenv.CI = 1", 2, "`CI` must be text in quotes"),
        ("[project]\nenv.'A=B' = ''", 2, "a variable's name has only"),
        ("[agents.a]\nenv.SQUADPOST_URL = ''", 2, "the runner itself sets"),
        ("[[agents]]\nname = 'a'", 1, "`agents` must be a table"),
        ("\n[[agents.a]]", 2, "must be a table"),
        ("[squads.s]\nleader = 7", 2, "`leader` must be text in quotes"),
        ("[squads.s]\nleader = 'a'\nmembers = [\n'b',\n7]", 5, "`members` must be text in quotes"),
        ("{\"agents\": {\"a\": {\n\"timeout\": 1.5}}}", 2, "`timeout` must be a whole number"),
        ("{\"agents\": {\n\"a\": null}}", 2, "must be a table"),
        ("{\"humans\": {\n\"a\": [\"x\", true]}}", 2, "must be a table"),
        ("{\"agents\": {\"a\": {},\n\"a\": {}}}", 2, "same name as `a` on line 1"),
    ] {
        let wrong = Team::parse(text).unwrap_err();
        assert!(wrong.line == line && wrong.cause.contains(cause), "{text:?} gave {wrong}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    for text in [format!("a = {}", "[".repeat(100_000)), "{\"a\":".repeat(100_000)] {
        // The main thread has four times the stack of a test's.
        let parse =
            std::thread::Builder::new().stack_size(8 << 20).spawn(move || Team::parse(&text));
        assert!(parse.unwrap().join().unwrap().is_err());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_survives_either_syntax_in_any_encoding(
        name in "[a-zà-öΑ-Ρ一-龥][a-z一-龥 .\\[\\]\"'#]{3,20}[a-z]",
        description in "\\PC{0,40}",
        rules in prop::collection::vec(("[a-c一.*]{0,4}", any::<bool>()), 1..8),
        (json, crlf, encoding) in (any::<bool>(), any::<bool>(), 0..4),
    ) {
        let rules: Vec<_> = rules.into_iter().enumerate().map(|(n, (p, a))| (format!("{p}{n}"), a)).collect();
        let agent = serde_json::json!({"description": description, "subagents": Subagents(rules.clone())});
        let file = serde_json::json!({"agents": {&name: agent}});
        let text = if json { format!("{file:#}") } else { toml::to_string(&file).unwrap() };
        let text = if crlf { text.replace('\n', "\r\n") } else { text };
        let marked = format!("\u{feff}{text}");
        let bytes: Vec<u8> = match encoding {
            0 => text.into(),
            1 => marked.into(),
            2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        };
        let team = Team::parse(&text::decode(&bytes).unwrap()).unwrap();
        let [agent] = &team.actors[..] else { panic!("{team:?}") };
        prop_assert_eq!(agent.name.name.as_str(), name);
        prop_assert_eq!(agent.description.as_deref(), Some(description.trim()));
        prop_assert_eq!(&agent.subagents, &Some(Subagents(rules)));
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_at_one_of_its_lines(
        json in any::<bool>(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..6usize, "[\\[\\]{}\"'=.,#\n\\\\\u{a0}a1张]{0,3}"), 1..4),
    ) {
        let as_json = || format!("{:#}", toml::from_str::<serde_json::Value>(SAMPLE).unwrap());
        let mut chars: Vec<_> = if json { as_json() } else { SAMPLE.into() }.chars().collect();
        for (place, removed, inserted) in edits {
            let start = place.index(chars.len());
            chars.splice(start..chars.len().min(start + removed), inserted.chars());
        }
        let text: String = chars.into_iter().collect();
        if let Err(wrong) = Team::parse(&text) {
            prop_assert!((1..=text.split('\n').count()).contains(&wrong.line), "{wrong}");
        }
    }
}
