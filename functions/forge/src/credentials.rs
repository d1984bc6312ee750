//! What the operator gives the bridge, and where its token may be sent.

use std::{env, fmt};

use squadpost_http::is_loopback;
use squadpost_wire::{FORGE_TOKEN, FORGE_WEBHOOK_SECRET};
use ureq::http::Uri;

const GITHUB: &str = "https://api.github.com";
const FORGE_API: &str = "SQUADPOST_FORGE_API";

#[derive(Clone, Default)]
pub struct Credentials {
    token: Option<String>,
    pub(crate) webhook_secret: Option<String>,
    /// If it is set, the only address that the token is sent to.
    api: Option<String>,
    /// On a stack, what the names of the SSM parameters start with.
    parameters: Option<String>,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("api", &self.api).finish_non_exhaustive()
    }
}

impl Credentials {
    pub fn new(token: Option<String>, webhook_secret: Option<String>, api: Option<String>) -> Self {
        let [token, webhook_secret, api] = [token, webhook_secret, api].map(given);
        Self { token, webhook_secret, api, parameters: None }
    }

    pub fn from_environment() -> Self {
        let get = |name| env::var(name).ok();
        Self::new(get(FORGE_TOKEN), get(FORGE_WEBHOOK_SECRET), get(FORGE_API))
    }

    /// On a stack the address is always the operator's to choose, and never an admin's.
    pub(crate) fn from_parameters(prefix: &str, values: [Option<String>; 3]) -> Self {
        let [token, webhook_secret, api] = values.map(given);
        let api = api.or_else(|| Some(GITHUB.to_owned()));
        Self { token, webhook_secret, api, parameters: Some(prefix.to_owned()) }
    }

    pub(crate) fn token(&self) -> Result<&str, String> {
        match self.token.as_deref() {
            Some(token) if token.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(token),
            Some(_) => Err(format!(
                "The forge's token has a space or an odd character in it. {}",
                self.how_to_set_token()
            )),
            None => {
                Err(format!("The service has no token for the forge. {}", self.how_to_set_token()))
            }
        }
    }

    pub(crate) fn how_to_set_token(&self) -> String {
        match &self.parameters {
            Some(prefix) => format!("Put a valid one in the SSM parameter {prefix}/token."),
            None => format!("Start `squadpost serve` with a valid one in {FORGE_TOKEN}."),
        }
    }

    /// The address to use, given the one that was asked for, if the token may go there.
    pub(crate) fn api(&self, asked: Option<&str>) -> Result<String, String> {
        let tidy = |api: &str| api.trim().trim_end_matches('/').to_owned();
        let fixed = self.api.as_deref().map(tidy);
        let api = asked.map(tidy).or(fixed.clone()).unwrap_or_else(|| GITHUB.to_owned());
        let is_plain = |uri: &Uri| {
            matches!(uri.scheme_str(), Some("http" | "https")) && !api.contains(['@', '?', '#'])
        };
        let Some(uri) = api.parse().ok().filter(|uri| is_plain(uri) && api.len() <= 200) else {
            return Err("give a plain address, such as https://git.example.com/api/v1".to_owned());
        };
        let setting = match &self.parameters {
            Some(prefix) => format!("the SSM parameter {prefix}/api"),
            None => format!("{FORGE_API} for `squadpost serve`"),
        };
        match fixed {
            Some(fixed) if fixed != api => Err(format!(
                "the service's token is for {fixed} alone; to change that, set {setting}"
            )),
            None if api.starts_with("http:") && !is_loopback(&uri) => Err(format!(
                "the token would travel unencrypted; use https, or put the address in {setting}"
            )),
            _ => Ok(api),
        }
    }
}

fn given(value: Option<String>) -> Option<String> {
    value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_a_stack_the_token_goes_only_where_the_operator_says() {
        let unset = Credentials::from_parameters("/p", [None, None, None]);
        assert_eq!(unset.api(None).unwrap(), GITHUB);
        assert!(unset.api(Some("https://git.example/api/v1")).unwrap_err().contains("/p/api"));

        let own = "http://git.example/api/v1";
        let set = Credentials::from_parameters("/p", [None, None, Some(format!("{own}/"))]);
        assert_eq!([set.api(None).unwrap(), set.api(Some(own)).unwrap()], [own, own]);
        assert!(set.api(Some(GITHUB)).is_err());
    }

    #[test]
    fn an_address_is_plain_and_encrypted_unless_it_is_on_this_machine() {
        let api = |asked| Credentials::default().api(Some(asked));
        for good in ["https://git.example/api/v1", "http://127.0.0.1:3000", "http://[::1]:1"] {
            assert_eq!(api(good).unwrap(), good);
        }
        for bad in [
            "",
            "git.example",
            "ftp://a.example",
            "https://u:p@a.example",
            "https://a.example?x",
            "http://a.example",
        ] {
            assert!(api(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn no_secret_is_printed() {
        let secret = || Some("hunter2".to_owned());
        let credentials = Credentials::from_parameters("/p", [secret(), secret(), None]);
        assert!(!format!("{credentials:?}").contains("hunter2"));
    }
}
