//! Sets up HTTP for a URL.

use std::sync::Arc;
use std::time::Duration;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::time::Instant;
use ureq::unversioned::transport::{
    ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport, TransportAdapter,
};

use crate::Error;

pub(crate) fn agent(url: &str) -> Result<ureq::Agent, Error> {
    Ok(ureq::Agent::with_parts(config(url)?, DefaultConnector::new(), HostResolver))
}

/// A bare connection to the URL's host, through the proxy and with the TLS that a request would have.
pub(crate) fn stream(url: &str, within: Duration) -> anyhow::Result<TransportAdapter> {
    let (uri, config, timeout) = (url.parse()?, config(url)?, timeout(within));
    let is_proxied = config.proxy().is_some_and(|proxy| !proxy.is_no_proxy(&uri));
    let addrs = if is_proxied {
        HostResolver.empty()
    } else {
        HostResolver.resolve(&uri, &config, timeout)?
    };
    let transport = connect(&ConnectionDetails {
        uri: &uri,
        addrs,
        config: &config,
        request_level: false,
        resolver: &HostResolver,
        now: Instant::now(),
        timeout,
        current_time: Arc::new(Instant::now),
        run_connector: Arc::new(connect),
        register_shutdown: Arc::new(|_| Ok(())),
    })?;
    Ok(TransportAdapter::new(transport, Arc::new(Instant::now)))
}

fn connect(details: &ConnectionDetails<'_>) -> Result<Box<dyn Transport>, ureq::Error> {
    DefaultConnector::new().connect(details, None)?.ok_or(ureq::Error::ConnectionFailed)
}

pub(crate) fn timeout(after: Duration) -> NextTimeout {
    NextTimeout { after: after.into(), ..NextTimeout::default() }
}

fn config(url: &str) -> Result<Config, Error> {
    let uri: Uri = url.parse().map_err(|_| Error::BadUrl)?;
    let plain = uri.authority().is_some_and(|authority| !authority.as_str().contains('@'));
    if !plain || url.contains(['?', '#']) || !matches!(uri.scheme_str(), Some("http" | "https")) {
        return Err(Error::BadUrl);
    }
    Ok(squadpost_http::config(&uri).timeout_connect(Some(Duration::from_secs(10))).build())
}

/// The default resolver reports an unknown host as an I/O error, as if the request had been sent.
#[derive(Debug)]
struct HostResolver;

impl Resolver for HostResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        DefaultResolver::default().resolve(uri, config, timeout).map_err(|error| {
            if matches!(error, ureq::Error::Io(_)) { ureq::Error::HostNotFound } else { error }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_that_cannot_work_is_refused() {
        for url in
            ["", "127.0.0.1:7420", "ftp://a.example", "http://u:p@a.example", "http://a.example?x"]
        {
            assert!(matches!(agent(url), Err(Error::BadUrl)), "{url}");
        }
    }
}
