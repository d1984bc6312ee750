//! Only a body's own signature passes, and an event says nothing that its body does not.
//!
//! The first line is the signature's header, and the rest is the body.

#![no_main]

use hmac::{Hmac, KeyInit, Mac};
use libfuzzer_sys::fuzz_target;
use serde_json::Value;
use sha2::Sha256;
use squadpost_forge::{Event, is_signed};

const SECRET: &str = "secret";

fuzz_target!(|input: &[u8]| {
    let line_end = input.iter().position(|&byte| byte == b'\n').unwrap_or(0);
    let (header, body) = (String::from_utf8_lossy(&input[..line_end]), &input[line_end..]);
    let mac = Hmac::<Sha256>::new_from_slice(SECRET.as_bytes()).expect("any key will do");
    let right = format!("sha256={}", hex::encode(mac.chain_update(body).finalize().into_bytes()));
    assert!(is_signed(SECRET, body, &right) && !is_signed("another", body, &right));
    assert!(!is_signed(SECRET, body, &header) || header.eq_ignore_ascii_case(&right));

    if let Ok(Some(Event { repository, comment })) = Event::parse(body) {
        let whole: Value = serde_json::from_slice(body).expect("an event is JSON");
        assert_eq!(whole.pointer("/repository/full_name"), Some(&Value::from(repository)));
        assert_eq!(whole.pointer("/comment/body").and_then(Value::as_str), comment.as_deref());
    }
});
