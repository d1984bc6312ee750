//! Any body is a tree that a client can parse, and whose links lead nowhere but to the web or to mail.

#![no_main]

use libfuzzer_sys::fuzz_target;
use serde_json::Value;
use squadpost_domain::Directory;
use squadpost_domain::mention::Scan;

fn check(nodes: &Value) {
    for node in nodes.as_array().into_iter().flatten() {
        if let Some(url) = node["url"].as_str().map(str::to_ascii_lowercase) {
            assert!(
                ["http://", "https://", "mailto:"].iter().any(|it| url.starts_with(it)),
                "{url}"
            );
        }
        check(&node["children"]);
    }
}

fuzz_target!(|body: &str| {
    let tree =
        squadpost_agents::markdown_tree(body, &Scan::new(body).links(), &Directory::default());
    check(&serde_json::from_str(&serde_json::to_string(&tree).unwrap()).unwrap());
});
