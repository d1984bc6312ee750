use std::collections::BTreeMap;

use serde_json::Value;
use squadpost_domain::mention::Scan;
use squadpost_domain::{Actor, ActorKind, Directory, Name, Party, Timestamp};

use super::tree;

const BO: &str = "0199c1a0-0000-4000-8000-000000000001";
const NOBODY: &str = "0199c1a0-0000-4000-8000-000000000002";

/// `BO` and `NOBODY` in the body stand for the addresses of an agent and of nobody.
fn outline(body: &str) -> String {
    let (id, name) = (BO.parse().unwrap(), Name::new("bo").unwrap());
    let mut directory = Directory::default();
    directory.insert(Party::Actor(Actor::new(id, name, ActorKind::Agent, Timestamp::default())));
    let body = body.replace("NOBODY", &format!("mention://agent/{NOBODY}"));
    let body = body.replace("BO", &format!("mention://agent/{BO}"));
    let found = Scan::new(&body).find(&BTreeMap::new());
    write(&serde_json::to_value(tree::of(&body, &found, &directory)).unwrap())
}

fn write(nodes: &Value) -> String {
    let one = |node: &Value| match node["kind"].as_str().unwrap() {
        "text" => node["text"].as_str().unwrap().to_owned(),
        "mention" => format!("mention({})", node["party"]["name"].as_str().unwrap()),
        "link" => format!("link({} {})", node["url"].as_str().unwrap(), write(&node["children"])),
        kind => {
            format!("{kind}({}{})", node["text"].as_str().unwrap_or(""), write(&node["children"]))
        }
    };
    nodes.as_array().into_iter().flatten().map(one).collect()
}

#[track_caller]
fn check(body: &str, expected: &str) {
    assert_eq!(outline(body), expected);
}

#[test]
fn blocks_and_spans_keep_their_shape() {
    check(
        "# A\n*b* **c** `d`\ne",
        "heading(A)paragraph(emphasis(b) strong(c) code(d)line_break()e)",
    );
    check("- a\n\n---\n> b", "list(item(a))divider()quote(paragraph(b))");
    check("```\na\nb\n```", "code_block(a\nb\n)");
    check("```\ra\r```\rb", "code_block(a\n)paragraph(b)");
    check("|a|\n|-|\n|b|", "table(row(cell(a))row(cell(b)))");
}

#[test]
fn a_mention_shows_the_name_that_its_id_has() {
    check("[@owner](BO), go", "paragraph(mention(bo), go)");
    check("**[@bo](BO)**", "paragraph(strong(mention(bo)))");
}

#[test]
fn a_mention_after_an_exclamation_mark_is_no_image() {
    check("Done![@bo](BO)", "paragraph(Done!mention(bo))");
}

#[test]
fn a_link_that_wakes_nobody_is_no_mention() {
    check("> [@bo](BO)", "quote(paragraph(@bo))");
    check("a <kbd>[@bo](BO)</kbd>", "paragraph(a <kbd>@bo</kbd>)");
    check("[@bo](NOBODY)", "paragraph(@bo)");
}

#[test]
fn html_stays_text() {
    check("a <img src=x onerror=f()>", "paragraph(a <img src=x onerror=f()>)");
    check("<script>\nf()\n</script>", "code_block(<script>\nf()\n</script>)");
}

#[test]
fn only_web_and_mail_addresses_are_links() {
    check("[a](HTTPS://example.com)", "paragraph(link(HTTPS://example.com a))");
    check("![](http://example.com)", "paragraph(link(http://example.com http://example.com))");
    check("<a@example.com>", "paragraph(link(mailto:a@example.com a@example.com))");
    for url in ["javascript:f()", "data:text/html,x", "//example.com", "#/x", "src/a.rs"] {
        check(&format!("[a]({url})"), &format!("paragraph(a (code({url})))"));
    }
    check("[a](&#106;avascript:f())", "paragraph(a (code(javascript:f())))");
}

#[test]
fn a_bare_address_is_a_link_to_where_it_ends() {
    for (before, url, after) in [
        ("(see ", "https://a.example/wiki/Rust_(language)", ")."),
        ("", "https://a.example/pkg/__init__.py", ", or not"),
        ("", "https://a.example/?a[0]=1&b=_c_", " 2"),
        ("请看", "https://a.example/docs", "然后告诉我"),
        ("", "https://a.example/wiki/中文", "，好"),
    ] {
        check(
            &format!("{before}{url}{after}"),
            &format!("paragraph({before}link({url} {url}){after})"),
        );
    }
    check("_http://a.example_", "paragraph(emphasis(link(http://a.example http://a.example)))");
    check(
        "[http://a.example](http://b.example)",
        "paragraph(link(http://b.example http://a.example))",
    );
    check("    http://a.example", "code_block(http://a.example)");
    check("http://.", "paragraph(http://.)");
}

#[test]
fn a_body_that_is_too_deep_or_too_intricate_comes_whole() {
    for body in [format!("{}a", "> ".repeat(100)), "*a* ".repeat(10_000)] {
        check(&body, &format!("code_block({body})"));
    }
}
