//! Reading a webhook's signature and body.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

/// Something has happened to an issue or a pull request.
#[derive(Debug, PartialEq, Eq)]
pub struct Event {
    pub repository: String,
    pub comment: Option<String>,
}

impl Event {
    /// `None` for an event of any other kind.
    pub fn parse(body: &[u8]) -> serde_json::Result<Option<Self>> {
        let event: Value = serde_json::from_slice(body)?;
        let text = |part: &str, field: &str| event[part][field].as_str().map(str::to_owned);
        let is_wanted = event["issue"].is_object() || event["pull_request"].is_object();
        let repository = text("repository", "full_name").filter(|_| is_wanted);
        Ok(repository.map(|repository| Self { repository, comment: text("comment", "body") }))
    }
}

/// In constant time.
pub fn is_signed(secret: &str, body: &[u8], header: &str) -> bool {
    let signature = header.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).ok();
    mac.zip(signature)
        .is_some_and(|(mac, signature)| mac.chain_update(body).verify_slice(&signature).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second case of RFC 4231.
    #[test]
    fn only_the_whole_signature_of_the_whole_body_passes() {
        let (key, body) = ("Jefe", b"what do ya want for nothing?");
        let header = "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
        assert!(is_signed(key, body, header));
        assert!(!is_signed("jefe", body, header) && !is_signed(key, &body[1..], header));
        for cut in ["", "sha256=", &header[..header.len() - 2], &header["sha256=".len()..]] {
            assert!(!is_signed(key, body, cut), "{cut}");
        }
    }
}
