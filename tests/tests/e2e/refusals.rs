use serde_json::{Map, json};
use squadpost_store::records::Workspace;
use squadpost_tests::{Team, World, text};

#[test]
fn bad_input_names_its_cause_and_stores_nothing() {
    let Team { owner, worker, issue, .. } = &Team::new();
    let comments = &format!("/issues/{}/comments", text(&issue["id"]));
    let nowhere = "67e55044-10b1-426f-9247-bb680e5fe0c8";
    let body = |body: String| json!({"body": body}).to_string();
    let links: String = (0..51)
        .map(|number| format!("[x](mention://agent/{}{number:02})", &nowhere[..34]))
        .collect();
    let patterns: Map<_, _> = (0..501).map(|number| (number.to_string(), json!(true))).collect();
    let cases: [(&str, &str, String, u16, &str, &str); 20] = [
        ("POST", comments, "{not json".into(), 400, "unreadable", "line 1"),
        ("POST", comments, r#"{"body": "x"} x"#.into(), 400, "unreadable", "trailing"),
        (
            "POST",
            "/landing",
            r#"{"items": [{"fit": {"fails": "x", "conflicts": []}}]}"#.into(),
            422,
            "invalid_field",
            "fit",
        ),
        ("POST", comments, r#"["x"]"#.into(), 422, "invalid_field", "object"),
        (
            "POST",
            comments,
            r#"{"body": "x", "author": "lead"}"#.into(),
            422,
            "invalid_field",
            "author",
        ),
        ("POST", comments, r#"{"body": 1}"#.into(), 422, "invalid_field", "`body`"),
        ("POST", comments, body(" \n".into()), 422, "invalid_field", "empty"),
        ("POST", comments, body("x".repeat(256 * 1024 + 1)), 413, "too_large", "262144"),
        (
            "POST",
            comments,
            body("@worker ".repeat(5_000)),
            413,
            "too_large",
            "once its mentions are links",
        ),
        ("POST", comments, body(links), 413, "too_large", "51 different mentions"),
        ("POST", comments, body("x".repeat(1024 * 1024)), 413, "too_large", "1048576"),
        (
            "POST",
            &format!("{comments}?dryrun=true"),
            body("x".into()),
            422,
            "invalid_field",
            "dry_run",
        ),
        (
            "POST",
            &format!("/issues/{nowhere}/comments"),
            body("x".into()),
            404,
            "not_found",
            "no issue",
        ),
        (
            "POST",
            "/issues",
            r#"{"title": "x", "assignee": "wbe"}"#.into(),
            422,
            "unknown_ref",
            "`assignee`",
        ),
        (
            "POST",
            "/issues",
            json!({"title": "x", "parent": nowhere}).to_string(),
            422,
            "unknown_ref",
            "`parent`",
        ),
        ("POST", "/agents", r#"{"name": "all"}"#.into(), 422, "invalid_field", "reserved"),
        ("PATCH", "/settings", json!({"subagents": patterns}).to_string(), 413, "too_large", "500"),
        ("POST", "/inbox/poll", r#"{"wait": 26}"#.into(), 422, "invalid_field", "0 to 25"),
        ("GET", "/agents?limit=0", String::new(), 422, "invalid_field", "1 to 1000"),
        ("GET", "/issues/seventeen", String::new(), 404, "not_found", "UUID"),
    ];
    for (method, path, body, status, code, cause) in cases {
        let detail = owner.send(method, path, body.as_bytes()).refused(status, code);
        assert!(detail.contains(cause), "{method} {path}: {detail}");
    }
    assert_eq!(
        (owner.thread(issue).len(), owner.every("/issues").len(), worker.history().len()),
        (1, 1, 0)
    );
}

#[test]
fn unknown_routes_and_methods_get_problem_documents() {
    let world = World::local();
    world.owner.send("GET", "/agent", b"").refused(404, "not_found");
    world.owner.send("DELETE", "/agents", b"").refused(405, "method_not_allowed");
}

#[test]
fn a_newer_stored_format_is_refused() {
    let world = World::new();
    world.tamper(async |unit| {
        unit.put(&Workspace {
            format: squadpost_store::FORMAT + 1,
            ..unit.require(()).await.unwrap()
        })
    });
    assert!(
        world
            .owner
            .send("GET", "/me", b"")
            .refused(503, "format_too_new")
            .ends_with("Upgrade Squadpost.")
    );
}

#[test]
fn an_actor_that_is_too_fast_is_told_when_to_come_back() {
    let team @ Team { owner, world, .. } = &Team::local();
    let (hasty, calm) = (owner.create("agents", "hasty"), owner.create("agents", "calm"));
    team.set(json!({"requests_per_minute": 2}));
    let mut replies = [(); 3].map(|()| hasty.send("GET", "/me", b"")).into_iter();
    let refusal = replies.next_back().unwrap();
    assert!(replies.all(|reply| reply.status == 200));
    let seconds = refusal.headers["retry-after"].to_str().unwrap().parse().unwrap();
    refusal.refused(429, "rate_limited");
    calm.get("/me");
    world.probe().pass_time(std::time::Duration::from_secs(seconds));
    hasty.get("/me");
}
