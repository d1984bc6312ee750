//! GitHub's limits, its outages, and a token that is revoked.

use serde_json::json;
use squadpost_tests::{api, assert_says};

use crate::Bridged;
use crate::github::Fault;

#[test]
fn a_quiet_repository_costs_two_free_requests_a_poll() {
    let (bridged @ Bridged { github, .. }, _) = &Bridged::with_an_order();
    (0..3).for_each(|_| bridged.poll());
    github.calls();
    (0..3).for_each(|_| bridged.poll());
    assert_eq!(github.calls().iter().map(|call| call.status).collect::<Vec<_>>(), [304; 6]);

    github.say(1, "bob", "A note.");
    bridged.poll();
    assert_eq!(bridged.thread(&bridged.linked()[0]).len(), 2);
}

#[test]
fn writes_are_a_second_apart() {
    let (bridged @ Bridged { github, .. }, issue) = &Bridged::with_an_order();
    bridged.answer_with_code(issue, "a1");
    bridged.poll();
    let mut writes = github.calls();
    writes.retain(|call| call.status != 422);
    writes.retain(|call| !call.request.starts_with("GET"));
    assert_eq!(writes.len(), 4);
    assert!(writes.is_sorted_by(|a, b| a.at_millis + 1000 <= b.at_millis), "{writes:?}");
}

#[test]
fn nothing_is_asked_until_a_rate_limit_has_ended() {
    for (status, header, seconds) in
        [(429, "retry-after", 120), (403, "x-ratelimit-reset", 1800), (403, "x-other", 60)]
    {
        let bridged @ Bridged { team, github } = &Bridged::new();
        let now = team.world.engine().store().now().millis() / 1000;
        let value = if header == "retry-after" { seconds } else { now + 15 + seconds };
        let headers = vec![(header, value.to_string()), ("x-ratelimit-remaining", "0".to_owned())];
        github.fail(Fault {
            status,
            message: "API rate limit exceeded",
            headers,
            ..Fault::default()
        });
        github.say(1, "ann", "/squadpost web");
        bridged.poll();
        assert_says(&bridged.repository()["detail"], &["rate limit"]);
        assert_eq!(team.owner.attention().len(), usize::from(seconds == 1800));

        github.fail(None);
        github.calls();
        bridged.wait(seconds - 35);
        bridged.poll();
        team.owner.post("/forge/sync", json!({}));
        assert!(github.calls().is_empty(), "{header}");

        bridged.wait(15);
        bridged.poll();
        assert_eq!((bridged.linked().len(), team.owner.attention().len()), (1, 0), "{header}");
    }
}

#[test]
fn an_outage_or_a_revoked_token_needs_attention_and_loses_nothing() {
    for (status, polls, told) in [(503, 4, "answered 503"), (401, 1, "SQUADPOST_FORGE_TOKEN")] {
        let (bridged @ Bridged { team, github }, issue) = &Bridged::with_an_order();
        github.fail(Fault { status, message: api::FORGE_TOKEN, ..Fault::default() });
        team.run(&team.lead, issue, "Mended.");
        github.say(1, "bob", "/squadpost rival");
        for _ in 0..polls {
            assert!(team.owner.attention().is_empty());
            bridged.poll();
        }
        let [item] = &team.owner.attention()[..] else { panic!("not one item") };
        assert_says(&item["detail"], &["acme/shop", told]);
        assert_eq!(bridged.repository()["health"], "failing");
        assert!(!format!("{item}{}", bridged.repository()).contains(api::FORGE_TOKEN));

        github.fail(None);
        bridged.wait(3600);
        bridged.poll();
        assert_says(&github.written(1)[1], &["Mended."]);
        team.open_task(&team.rival, issue);
        assert!(team.owner.attention().is_empty());
        assert_eq!(bridged.repository()["health"], "ok");
    }
}

#[test]
fn a_write_whose_answer_is_lost_is_not_made_twice() {
    let bridged @ Bridged { github, .. } = &Bridged::new();
    let lose_the_answer_to = |on| {
        github.fail(Fault { on, status: 502, is_late: true, ..Fault::default() });
        bridged.wait(300);
        bridged.poll();
        assert_eq!(github.calls().last().unwrap().status, 502, "{on}");
    };
    github.say(1, "ann", "/squadpost web");
    lose_the_answer_to("POST /issues");
    bridged.answer_with_code(&bridged.linked()[0], "a1");
    lose_the_answer_to("POST /pulls");
    lose_the_answer_to("POST /issues");

    github.fail(None);
    bridged.wait(300);
    bridged.poll();
    let [status, answer] = &github.written(1)[..] else { panic!("{:?}", github.written(1)) };
    assert_says(status, &["finished"]);
    assert_says(answer, &["Mended.", "#2"]);
    assert_eq!(github.pulls().len(), 1);
}

#[test]
fn an_issue_that_cannot_be_written_to_holds_up_no_other() {
    let bridged @ Bridged { team, github } = &Bridged::new();
    github.fail(Fault {
        on: "POST /issues/1/",
        status: 403,
        message: "It is locked",
        ..Fault::default()
    });
    github.say(1, "ann", "/squadpost web");
    let other = github.open("ann", "Another", "/squadpost ops");
    bridged.poll();
    assert_eq!((github.written(1).len(), github.written(other).len()), (0, 1));
    assert_says(&team.owner.attention()[0]["detail"], &["/issues/1/", "It is locked"]);
}

#[test]
fn a_forbidden_write_is_made_again_only_after_a_pause_or_a_sync() {
    let bridged @ Bridged { team, github } = &Bridged::new();
    github.fail(Fault { on: "POST", status: 403, message: "Not accessible", ..Fault::default() });
    github.say(1, "ann", "/squadpost web");
    for _ in 0..2 {
        bridged.wait(900);
        (0..4).for_each(|_| bridged.poll());
        assert_eq!(github.calls().iter().filter(|call| call.status == 403).count(), 1);
        assert_says(&team.owner.attention()[0]["detail"], &["Not accessible", "forge sync"]);
    }
    github.fail(None);
    team.owner.post("/forge/sync", json!({}));
    assert_eq!((github.written(1).len(), team.owner.attention().len()), (1, 0));
}

#[test]
fn passes_that_race_do_everything_once() {
    let bridged @ Bridged { team, github } = &Bridged::new();
    github.say(1, "ann", "/squadpost web");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| team.owner.post("/forge/sync", json!({})));
        }
    });
    assert_eq!((bridged.linked().len(), github.written(1).len()), (1, 1));
}
