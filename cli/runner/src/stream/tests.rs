//! The samples are from the real runtimes on a mock model, each of whose answers costs 100 fresh
//! input tokens, 40 cached ones and 7 of output.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;
use std::{fs, iter};

use jiff::ZonedDateTime;
use jiff::tz::{TimeZone, offset};
use serde_json::json;
use squadpost_domain::Limit;
use squadpost_domain::run::{Session, Usage, Usd};
use squadpost_local::runtime::Runtime::{self, Claude, Codex, Gemini, Opencode};

use super::{Event, Parser};
use crate::ending::Ending;
use crate::log::RunLog;
use crate::process::Exit;
use crate::secrets::Secrets;
use crate::transcript::Transcript;

const IDLE: Exit = Exit::Idle(Duration::from_secs(9));
const TIMED_OUT: Exit = Exit::TimedOut(Duration::from_secs(9));

fn sample(runtime: Runtime, name: &str) -> String {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/stream/samples");
    fs::read_to_string(samples.join(format!("{runtime}-{name}.jsonl"))).unwrap()
}

/// A whole run, but for its last line.
fn unfinished(runtime: Runtime) -> String {
    sample(runtime, "work").trim_end().rsplit_once('\n').unwrap().0.to_owned()
}

fn read(runtime: Runtime, earlier: Option<Session>, output: &str) -> Transcript {
    let mut transcript =
        Transcript::new(Some(runtime), earlier, Secrets::default(), None, RunLog::default());
    output.lines().for_each(|line| transcript.stdout(line));
    transcript
}

/// At 11:17 on a clock that is two hours ahead of UTC.
fn ending(transcript: &Transcript, exit: Exit) -> Ending {
    let instant: jiff::Timestamp = "2026-12-26T09:17:00Z".parse().unwrap();
    Ending::of(exit, transcript, None, &ZonedDateTime::new(instant, TimeZone::fixed(offset(2))))
}

fn exits(runtime: Runtime, output: &str, code: i32) -> Ending {
    let mut transcript = read(runtime, None, output);
    transcript.end(Some(code));
    ending(&transcript, Exit::Status(ExitStatus::from_raw(code << 8)))
}

#[track_caller]
fn check_parks(ending: &Ending, expected: Limit, time: Option<&str>) {
    let Ending::Limited { limit, until, .. } = *ending else { panic!("{ending:?}") };
    assert_eq!((limit, until), (expected, time.map(|time| time.parse().unwrap())));
}

fn answers(count: u64) -> [Option<u64>; 3] {
    [100, 40, 7].map(|each| Some(each * count))
}

fn tokens(transcript: &Transcript) -> [Option<u64>; 3] {
    let Usage { input_tokens, cached_tokens, output_tokens, .. } = transcript.usage().unwrap();
    [input_tokens, cached_tokens, output_tokens]
}

#[test]
fn each_runtime_gives_its_words_its_session_and_its_usage() {
    for runtime in Runtime::ALL {
        let output = sample(runtime, "work");
        let transcript = read(runtime, None, &output);
        assert_eq!(transcript.last_words().lines().next(), Some("Done."), "{runtime}");
        assert!(output.contains(&transcript.session().unwrap().id));
        assert_eq!(tokens(&transcript), answers(4), "{runtime}");
        assert_eq!(exits(runtime, &output, 0), Ending::Done);
    }
}

#[test]
fn a_denied_tool_is_named_after_the_words_or_in_their_place() {
    for runtime in [Claude, Gemini, Opencode] {
        let words = read(runtime, None, &sample(runtime, "work")).last_words();
        assert!(words.ends_with(r#": python3 -c "open('b.txt','w')""#), "{words}");
    }
    let words = read(Opencode, None, &sample(Opencode, "ask")).last_words();
    assert!(words.starts_with("This run was denied") && words.ends_with("\n\n    bash: echo hi"));
}

#[test]
fn usage_is_known_before_the_end_where_a_runtime_tells_it() {
    let output = sample(Claude, "work");
    let first_message = output.lines().nth(1).unwrap();
    assert_eq!(tokens(&read(Claude, None, &format!("{first_message}\n").repeat(2))), answers(1));
    let first_step: Vec<_> = sample(Opencode, "work").lines().take(3).map(str::to_owned).collect();
    assert_eq!(tokens(&read(Opencode, None, &first_step.join("\n"))), answers(1));
}

#[test]
fn totals_that_add_up_across_resumes_are_counted_once() {
    let first = read(Claude, None, &sample(Claude, "work"));
    let second = read(Claude, first.session(), &sample(Claude, "resume"));
    assert_eq!(tokens(&second), answers(1));
    assert_eq!(second.usage().unwrap().usd, Usd::from_dollars(0.000_548));

    let another = first.session().map(|session| Session { id: "other".into(), ..session });
    assert_eq!(tokens(&read(Claude, another, &sample(Claude, "resume"))), answers(5));
}

#[test]
fn a_run_that_was_killed_is_not_counted_again_by_the_next() {
    let killed = read(Claude, None, &unfinished(Claude));
    assert_eq!(tokens(&killed), answers(4));
    assert_eq!(tokens(&read(Claude, killed.session(), &sample(Claude, "resume"))), answers(1));
}

#[test]
fn each_runtimes_limit_parks_the_agent() {
    let limit = |runtime, code| exits(runtime, &sample(runtime, "limit"), code);
    check_parks(&limit(Claude, 1), Limit::Provider, Some("2026-12-26T10:17:13Z"));
    check_parks(&limit(Codex, 1), Limit::Provider, None);
    check_parks(&limit(Gemini, 173), Limit::Provider, None);
    check_parks(&limit(Opencode, 1), Limit::Provider, Some("2026-12-26T09:17:01Z"));
}

#[test]
fn each_runtimes_bad_login_parks_the_agent() {
    for (runtime, code) in [(Claude, 1), (Codex, 1), (Gemini, 145), (Opencode, 1)] {
        check_parks(&exits(runtime, &sample(runtime, "login"), code), Limit::Login, None);
        assert!(read(runtime, None, &sample(runtime, "login")).session().is_none());
    }
    check_parks(&exits(Gemini, "", 41), Limit::Login, None);
}

#[test]
fn a_clock_time_is_on_the_machines_clock_and_must_lie_ahead() {
    for (time, until) in [
        ("3:45 PM.", Some("2026-12-26T13:46:00Z")),
        ("Jan 2nd, 2027 9:05 AM.", Some("2027-01-02T07:06:00Z")),
        ("9:00 AM.", None),
        ("your leisure.", None),
    ] {
        let message = format!("You've hit your usage limit. Try again at {time}");
        let line = json!({"type": "turn.failed", "error": {"message": message}});
        check_parks(&exits(Codex, &line.to_string(), 1), Limit::Provider, until);
    }
}

#[test]
fn a_limit_that_the_run_got_past_is_not_the_cause_of_its_failure() {
    let limit = sample(Claude, "limit");
    let output = limit.lines().take(2).collect::<Vec<_>>().join("\n") + "\n" + &unfinished(Claude);
    assert!(matches!(exits(Claude, &output, 1), Ending::Failed(_)));
}

#[test]
fn an_error_in_the_stream_fails_a_run_that_exits_with_0() {
    for (runtime, line) in [
        (Claude, json!({"type": "result", "subtype": "success", "is_error": true, "result": "no"})),
        (Codex, json!({"type": "turn.failed", "error": {"message": "no"}})),
        (Gemini, json!({"type": "result", "status": "error", "error": {"message": "no"}})),
        (Opencode, json!({"type": "error", "error": {"name": "X", "data": {"message": "no"}}})),
    ] {
        let failed = Ending::Failed("the runtime reported an error\nno".into());
        assert_eq!(exits(runtime, &line.to_string(), 0), failed);
    }
}

#[test]
fn a_line_that_is_not_the_runtimes_is_text() {
    let output = "Plain.\n[1]\n{\"type\": \"wrapper\"}\n{\"type\": \"result\"";
    for runtime in Runtime::ALL {
        assert_eq!(read(runtime, None, output).last_words(), output);
        let wrapped = format!("Starting.\n{}Bye.", sample(runtime, "work"));
        assert!(read(runtime, None, &wrapped).last_words().starts_with("Done."));
    }
}

#[test]
fn a_message_in_pieces_is_joined_even_if_it_is_cut_short() {
    let piece = |text| json!({"type": "message", "role": "assistant", "content": text});
    let lines = [piece("Looking."), json!({"type": "tool_use"}), piece("Half"), piece(" way")];
    let mut transcript = read(Gemini, None, &lines.map(|line| line.to_string()).join("\n"));
    transcript.end(None);
    assert_eq!(transcript.last_words(), "Half way");
}

#[test]
fn a_session_that_is_gone_never_starts() {
    assert!(!read(Claude, None, &sample(Claude, "gone")).has_started());
}

#[test]
fn a_session_that_could_pass_for_an_option_is_not_taken() {
    let line = json!({"type": "thread.started", "thread_id": "--yolo"});
    assert!(!read(Codex, None, &line.to_string()).has_started());
}

#[test]
fn silence_is_the_providers_unless_a_tool_is_at_work() {
    for runtime in Runtime::ALL {
        let output = unfinished(runtime);
        let mut transcript = read(runtime, None, "");
        check_parks(&ending(&transcript, TIMED_OUT), Limit::Provider, None);
        let mut lines = output.lines();
        let busy = iter::from_fn(|| {
            transcript.stdout(lines.next()?);
            Some(transcript.is_busy())
        });
        let busy: Vec<_> = busy.collect();
        assert!(busy.contains(&true) && busy.ends_with(&[runtime == Opencode]), "{runtime}");
        check_parks(&ending(&transcript, IDLE), Limit::Provider, None);
        assert!(matches!(ending(&transcript, TIMED_OUT), Ending::Failed(_)));
    }
}

#[test]
fn a_runtime_whose_interpreter_is_missing_is_the_runners_trouble() {
    assert!(matches!(exits(Gemini, "", 127), Ending::Trouble(_)));
}

#[test]
fn a_run_gets_time_to_exit_only_once_its_model_has_answered() {
    for runtime in Runtime::ALL {
        let output = sample(runtime, "work");
        let midway = output.lines().take(6).collect::<Vec<_>>().join("\n");
        assert!(read(runtime, None, &midway).grace().is_zero(), "{runtime}");
        assert!(!read(runtime, None, &output).grace().is_zero(), "{runtime}");
    }
}

#[test]
fn dollars_are_an_estimate_without_an_api_key_and_unknown_without_a_price() {
    let is_estimate = |source| {
        let init = json!({"type": "system", "subtype": "init", "apiKeySource": source});
        let result = json!({"type": "result", "total_cost_usd": 0.5});
        read(Claude, None, &format!("{init}\n{result}")).usage().unwrap().estimated
    };
    assert_eq!(["none", "ANTHROPIC_API_KEY"].map(is_estimate), [true, false]);
    assert_eq!(read(Opencode, None, &sample(Opencode, "work")).usage().unwrap().usd, None);
}

#[test]
fn a_cap_of_the_users_own_fails_a_run_unless_the_answer_was_given() {
    let capped = |reason| {
        let subtype = "error_max_budget_usd";
        json!({"type": "result", "subtype": subtype, "is_error": true, "stop_reason": reason})
    };
    assert!(matches!(exits(Claude, &capped("tool_use").to_string(), 1), Ending::Failed(_)));
    assert_eq!(exits(Claude, &capped("end_turn").to_string(), 1), Ending::Done);
}

#[test]
fn the_stream_decides_how_a_run_has_ended() {
    for runtime in Runtime::ALL {
        let broken_off = exits(runtime, &unfinished(runtime), 0);
        assert!(matches!(&broken_off, Ending::Failed(cause) if cause.contains("before its model")));
        let output = sample(runtime, "work");
        assert_eq!(exits(runtime, &output, 1), Ending::Done, "{runtime}");
        let finished = read(runtime, None, &output);
        assert_eq!([IDLE, TIMED_OUT].map(|it| ending(&finished, it)), [Ending::Done, Ending::Done]);
        assert!(finished.has_nothing_to_add());
        assert_eq!(exits(runtime, "A wrapper's own words.", 0), Ending::Done);
    }
}

#[test]
fn what_follows_an_answer_adds_to_it_and_takes_nothing_back() {
    let task = |step| json!({"type": "system", "subtype": step, "task_id": "t"});
    let result = |words, is_error| json!({"type": "result", "result": words, "is_error": is_error});
    let mut transcript = read(Claude, None, &task("task_started").to_string());
    transcript.stdout(&result("Mended.", false).to_string());
    assert!(!transcript.has_nothing_to_add());
    for line in [task("task_notification"), result("Noted.", false), result("Usage limit", true)] {
        transcript.stdout(&line.to_string());
    }
    assert!(transcript.has_nothing_to_add());
    assert_eq!(transcript.last_words(), "Mended.\n\nNoted.");
    assert_eq!(ending(&transcript, IDLE), Ending::Done);
}

#[test]
fn output_and_thinking_are_counted_as_the_providers_tell_them() {
    let message = json!({"id": "m", "usage": {"input_tokens": 100, "output_tokens": 1}});
    let piece = |event| json!({"type": "stream_event", "event": event});
    let lines = [
        piece(json!({"type": "message_start", "message": message})),
        json!({"type": "assistant", "message": message}),
        piece(json!({"type": "message_delta", "usage": {"output_tokens": 700}})),
    ];
    let claude = read(Claude, None, &lines.map(|line| line.to_string()).join("\n"));
    assert_eq!(tokens(&claude), [Some(100), None, Some(700)]);

    let stats = json!({"input_tokens": 100, "output_tokens": 100, "total_tokens": 800});
    let gemini = read(Gemini, None, &json!({"type": "result", "stats": stats}).to_string());
    assert_eq!(tokens(&gemini), [Some(100), None, Some(700)]);
}

/// How `runtime` ends after this answer of its provider's, or after no answer.
fn meets(runtime: Runtime, status: Option<u16>, message: &str) -> Ending {
    let line = match runtime {
        Claude => {
            json!({"type": "result", "is_error": true, "api_error_status": status, "result": message})
        }
        Codex => json!({"type": "turn.failed", "error": {"message": message}}),
        Gemini => json!({"type": "result", "status": "error", "error": {"message": message}}),
        Opencode => {
            json!({"type": "error", "error": {"data": {"statusCode": status, "message": message}}})
        }
    };
    let code = status.filter(|_| runtime == Gemini).map_or(1, |status| status % 256);
    exits(runtime, &line.to_string(), code.into())
}

#[test]
fn every_runtime_knows_every_outage_and_takes_no_other_error_for_one() {
    for runtime in Runtime::ALL {
        for (status, message) in [
            (Some(400), "Your credit balance is too low to access the Anthropic API."),
            (Some(403), "You hit your spend cap set in your workspace."),
            (Some(500), "unexpected status 500"),
            (None, "We\u{2019}re currently experiencing high demand"),
            (None, "API Error: Connection refused (ECONNREFUSED)"),
            (None, "[API Error: exception TypeError: fetch failed sending request]"),
        ] {
            check_parks(&meets(runtime, status, message), Limit::Provider, None);
        }
        let spent = "You have reached your specified API usage limits. \
                     You will regain access on 2027-01-01 at 00:00 UTC.";
        check_parks(
            &meets(runtime, Some(400), spent),
            Limit::Provider,
            Some("2027-01-01T00:00:00Z"),
        );
        check_parks(&meets(runtime, Some(400), "API key not valid."), Limit::Login, None);
        assert!(matches!(meets(runtime, Some(400), "Prompt is too long"), Ending::Failed(_)));
    }
}

#[test]
fn a_run_that_times_out_while_it_waits_for_the_network_is_not_at_fault() {
    let message = "Reconnecting... waiting for network (Connection failed: error sending request)";
    let waiting = json!({"type": "error", "message": message});
    let transcript = read(Codex, None, &format!("{}\n{waiting}", unfinished(Codex)));
    check_parks(&ending(&transcript, TIMED_OUT), Limit::Provider, None);
}

#[test]
fn each_shell_command_has_its_output_and_its_status() {
    for runtime in Runtime::ALL {
        let mut parser = Parser::new(Some(runtime));
        let output = sample(runtime, "work");
        let first =
            output.lines().flat_map(|line| parser.line(line)).find_map(|event| match event {
                Event::Ran(status, output) => Some((status, output.trim().to_owned())),
                _ => None,
            });
        assert_eq!(first, Some(((runtime != Gemini).then_some(0), "hi".into())), "{runtime}");
    }
}
