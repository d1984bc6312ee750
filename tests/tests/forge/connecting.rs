//! Connecting and disconnecting repositories.

use serde_json::json;

use crate::Bridged;
use crate::github::Fault;

#[test]
fn connecting_replays_nothing_and_finds_the_old_links() {
    let (bridged @ Bridged { team, github }, issue) = &Bridged::with_an_order();
    team.owner.call("DELETE", "/forge/repositories/Acme/Shop", json!({})).ok();
    github.say(1, "ann", "/squadpost rival");
    github.calls();
    bridged.poll();
    assert!(github.calls().is_empty());

    bridged.connect(&[]);
    github.say(1, "ann", "/squadpost worker");
    bridged.poll();
    assert!(team.sleeps(&team.rival));
    team.open_task(&team.worker, issue);
}

#[test]
fn changing_the_logins_keeps_the_watermark() {
    let bridged @ Bridged { github, .. } = &Bridged::new();
    github.say(1, "ann", "/squadpost web");
    bridged.wait(5);
    bridged.connect(&[("ann", "owner")]);
    bridged.poll();
    assert_eq!(bridged.linked().len(), 1);
    assert_eq!(bridged.repository()["logins"]["ann"]["name"], "owner");
}

#[test]
fn what_cannot_be_connected_is_refused_with_the_cause() {
    let Bridged { team, github } = &Bridged::new();
    for (new, status, cause) in [
        (json!({"repository": "https://github.example/acme/shop"}), 422, "OWNER/REPO"),
        (json!({"repository": "acme/.."}), 422, "OWNER/REPO"),
        (json!({"repository": "acme/typo"}), 409, "404"),
        (
            json!({"repository": "acme/shop", "api": format!("{}/other", github.url)}),
            422,
            "one forge",
        ),
        (json!({"repository": "acme/shop", "logins": {"ann": "lead"}}), 422, "lead"),
        (json!({"repository": "acme/shop", "logins": {"@ann": "owner"}}), 422, "no login"),
    ] {
        let reply = team.owner.call("POST", "/forge/repositories", new);
        assert!(
            reply.status == status && reply.body["detail"].to_string().contains(cause),
            "{}",
            reply.body
        );
    }
    let new = json!({"repository": "acme/shop", "api": github.url});
    team.world.stranger().call("POST", "/forge/repositories", new).refused(403, "forbidden");
    assert_eq!(team.owner.every("/forge/repositories").len(), 1);
}

#[test]
fn a_token_that_may_not_write_is_refused_though_its_user_may() {
    let Bridged { team, github } = &Bridged::new();
    for on in ["POST /issues", "POST /pulls"] {
        github.fail(Fault { on, status: 403, message: "Not accessible", ..Fault::default() });
        let new = json!({"repository": "acme/shop", "api": github.url});
        let refused = team.owner.call("POST", "/forge/repositories", new);
        assert!(refused.refused(409, "forge_refused").contains("The token may not write"), "{on}");
    }
}

#[test]
fn a_repository_that_nothing_polls_is_stalled() {
    let bridged = Bridged::new();
    assert_eq!(bridged.repository()["health"], "ok");
    bridged.wait(3600);
    assert_eq!(bridged.repository()["health"], "stalled");
}
