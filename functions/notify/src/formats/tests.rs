use serde_json::Value;
use squadpost_wire::Named;
use uuid::Uuid;

use super::*;
use crate::notification::Entry;

fn entry(seq: u64, title: &str, body: &str) -> Entry {
    let id = Uuid::nil();
    Entry {
        id: id.into(),
        seq,
        evidence: None,
        from: Named { id: id.into(), name: "lead".to_owned() },
        body: body.to_owned(),
        truncated: false,
        ask: false,
        options: Vec::new(),
        comment_id: id.into(),
        thread_id: id.into(),
        issue_number: Some(7),
        issue_title: Some(title.to_owned()),
        sent_at: Timestamp::default(),
        url: "https://post.example/console#/issues/7".to_owned(),
    }
}

fn sent(format: EndpointFormat, entries: Vec<Entry>, older: u64) -> Request {
    let human = Named { id: Uuid::nil().into(), name: "ann".to_owned() };
    let console_url = "https://post.example/console".to_owned();
    let notification = Notification { id: Uuid::nil(), human, entries, older, console_url };
    request(format, &notification, None, Timestamp::default())
}

fn header<'a>(request: &'a Request, name: &str) -> &'a str {
    &request.headers.iter().find(|(it, _)| *it == name).unwrap().1
}

#[test]
fn in_slack_a_users_text_mentions_nobody_and_forges_no_line() {
    let body = "<!channel> <https://a.example|b> &amp;\nowner asks on #1\r\u{202e}x";
    let request = sent(EndpointFormat::Slack, vec![entry(1, "<@U1>", body)], 0);
    let payload: Value = serde_json::from_str(&request.body).unwrap();
    assert_eq!(
        payload["text"],
        "lead writes on #7: &lt;@U1&gt;\n\
         &gt; &lt;!channel&gt; &lt;https://a.example|b&gt; &amp;amp;\n\
         &gt; owner asks on #1  x\n\
         https://post.example/console#/issues/7"
    );
    assert_eq!(payload["mrkdwn"], false);
}

#[test]
fn in_ntfy_a_title_stays_one_header_and_is_never_decoded_twice() {
    let title = |title| {
        header(&sent(EndpointFormat::Ntfy, vec![entry(1, title, "")], 0), "title").to_owned()
    };
    assert_eq!(title("a\r\nActions: b"), "lead writes on #7: a Actions: b");
    for text in ["张桐", "=?UTF-8?B?eA==?="] {
        let encoded = STANDARD.encode(format!("lead writes on #7: {text}"));
        assert_eq!(title(text), format!("=?UTF-8?B?{encoded}?="));
    }
}

#[test]
fn the_largest_message_and_the_largest_digest_fit_ntfy() {
    for body in ["张".repeat(1_333), "a\n".repeat(2_000)] {
        let large =
            Entry { options: vec!["🎉".repeat(200); 10], ..entry(1, &"🎉".repeat(500), &body) };
        for count in [1, 25] {
            let request = sent(EndpointFormat::Ntfy, vec![large.clone(); count], 0);
            assert!((3_000..=4_096).contains(&request.body.len()), "{}", request.body.len());
        }
    }
}

#[test]
fn a_digest_puts_questions_first_and_counts_what_it_leaves_out() {
    let mut entries =
        Vec::from_iter((1..=12).map(|seq| entry(seq, "Login", &format!("step {seq}"))));
    entries[0].ask = true;
    let request = sent(EndpointFormat::Ntfy, entries, 30);
    assert_eq!(header(&request, "title"), "42 messages for ann");
    assert_eq!(header(&request, "click"), "https://post.example/console#/attention");
    let start = "lead asks on #7: Login\n> step 1\nlead writes on #7: Login\n> step 12\n";
    assert!(request.body.starts_with(start), "{}", request.body);
    assert!(request.body.ends_with("> step 4\nAnd 32 more."), "{}", request.body);
}
