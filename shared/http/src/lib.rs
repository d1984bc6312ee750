//! How Squadpost speaks HTTP: to its service, to a forge, and to the endpoints of notifications.

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use ureq::config::{Config, ConfigBuilder};
use ureq::http::Uri;
use ureq::http::uri::Scheme;
use ureq::tls::{Certificate, TlsConfig};
use ureq::typestate::AgentScope;

/// Trusts Mozilla's authorities, so that a machine with none works, and the system's. Where
/// `SSL_CERT_FILE` or `SSL_CERT_DIR` is set, that says which are the system's.
static TLS: LazyLock<TlsConfig> = LazyLock::new(|| {
    #[expect(deprecated, reason = "it lacks post-quantum key exchange, but builds anywhere")]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let system = rustls_native_certs::load_native_certs().certs;
    let system = system.iter().map(|root| Certificate::from_der(root).to_owned());
    let mozilla = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter();
    let roots = mozilla.map(|root| Certificate::from_der(root)).chain(system);
    TlsConfig::builder().unversioned_rustls_crypto_provider(ring).root_certs(roots.into()).build()
});

/// The settings for requests to the scheme and host of `uri`. The caller adds its time-outs.
pub fn config(uri: &Uri) -> ConfigBuilder<AgentScope> {
    let config = Config::builder()
        .http_status_as_error(false)
        // A secret goes to the address that it was given for, and no further.
        .max_redirects(0)
        .user_agent(concat!("squadpost/", env!("CARGO_PKG_VERSION")));
    match (is_loopback(uri), uri.scheme() == Some(&Scheme::HTTP)) {
        // Reading the system's authorities would take longer than the request.
        (true, true) => config.proxy(None),
        (true, false) => config.proxy(None).tls_config(TLS.clone()),
        // Even plain HTTP may go through a proxy that speaks TLS.
        (false, _) => config.tls_config(TLS.clone()),
    }
}

/// The host of `uri`, if it is an address and no name.
pub fn address(uri: &Uri) -> Option<IpAddr> {
    uri.host()?.trim_matches(['[', ']']).parse().ok()
}

/// Whether `uri` leads to this machine, as far as can be told without DNS.
pub fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_end_matches('.').to_ascii_lowercase();
    let address = address(uri).map(|address| address.to_canonical());
    host.rsplit('.').next() == Some("localhost")
        || address.is_some_and(|address| address.is_loopback() || address.is_unspecified())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_is_known_in_every_spelling() {
        let check = |host: &str| is_loopback(&format!("http://{host}:1").parse().unwrap());
        for host in [
            "127.0.0.1",
            "127.8.9.1",
            "[::1]",
            "[::ffff:127.0.0.1]",
            "0.0.0.0",
            "LocalHost.",
            "a.localhost",
        ] {
            assert!(check(host), "{host}");
        }
        for host in ["192.0.2.1", "localhost.example", "127.0.0.1.example"] {
            assert!(!check(host), "{host}");
        }
    }
}
