//! HTTPS to a service, a forge and an endpoint whose certificate is from a private authority.

use serde_json::json;

use crate::harness::{AUTHORITY, Mock, Reply, Run, World};

#[test]
fn a_command_trusts_a_private_authority_only_once_it_is_named() {
    let service = Mock::over_tls([Reply::Json(200, json!({"items": [], "next": null}))]);
    service.command(["human", "list"]).run().exits(1).says("certificate");
    assert!(service.requests().is_empty());
    service.command(["human", "list"]).env("SSL_CERT_FILE", AUTHORITY).run().exits(0);
    assert_eq!(service.requests().len(), 1);
}

#[test]
fn the_service_trusts_it_for_a_forge_and_an_endpoint_only_once_it_is_named() {
    let forge = Mock::over_tls([Reply::Json(200, json!({"id": 7, "default_branch": "main"}))]);
    let endpoint = Mock::over_tls([Reply::Json(200, json!({}))]);
    let (mut world, token) = (World::local(), ("SQUADPOST_FORGE_TOKEN", "dummy"));
    let connect = ["forge", "connect", "acme/shop", "--api", &forge.url];
    let test = ["notify", "test", "hook"];

    world.restart_service_with(&[token]);
    world.owner.ok(["notify", "add", &endpoint.url, "--name", "hook"]);
    world.owner.run(connect).exits(1).says("certificate");
    world.owner.run(test).exits(1).prints("certificate");
    assert!(forge.requests().is_empty() && endpoint.requests().is_empty());

    world.restart_service_with(&[token, ("SSL_CERT_FILE", AUTHORITY)]);
    world.owner.run(connect).exits(0);
    world.owner.run(test).exits(0);
    assert_eq!(forge.requests()[0].headers["authorization"], "Bearer dummy");
    assert_eq!(endpoint.requests().len(), 1);
}
