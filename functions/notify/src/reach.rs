//! Which addresses notifications may go to. Nothing here touches the network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use squadpost_http::{address, is_loopback};
use ureq::http::Uri;

const URL_BYTES: usize = 2_000;

/// Behind a carrier's NAT, and in private networks such as Tailscale's.
const SHARED_V4: ([u8; 4], u32) = ([100, 64, 0, 0], 10);
/// IANA's special-purpose ranges, multicast, and what is reserved.
const NOT_PUBLIC_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    SHARED_V4,
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];
/// Such ranges within `2000::/3`, outside which nothing is public. Teredo and 6to4, which wrap
/// an IPv4 address, are among them.
const NOT_PUBLIC_V6: [([u16; 2], u32); 4] =
    [([0x2001, 0], 23), ([0x2001, 0xdb8], 32), ([0x2002, 0], 16), ([0x3fff, 0], 20)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// A stack's.
    Public,
    /// That of a stack on an emulator, whose tests listen on the same machine.
    PublicAndLoopback,
    /// The local service's: also this machine and its private networks, but no link-local
    /// address, where a cloud keeps its metadata.
    Local,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BadUrl {
    #[error("give a whole URL of at most {URL_BYTES} bytes that starts with https:// or http://")]
    Malformed,
    #[error("its address is not public, so this service does not post there")]
    OutOfReach,
}

impl Reach {
    /// Only a function whose own table is on loopback may post to loopback. That is never so on
    /// AWS, so no parameter exists with which a real stack could be opened by mistake.
    pub fn of_stack(aws_endpoint: Option<&str>) -> Self {
        let endpoint = aws_endpoint.and_then(|url| parse(url).ok());
        if endpoint.as_ref().is_some_and(is_loopback) {
            Self::PublicAndLoopback
        } else {
            Self::Public
        }
    }

    pub(crate) fn allows(self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        let (is_public, is_private) = match address {
            IpAddr::V4(v4) => (is_public_v4(v4), v4.is_private() || within_v4(v4, SHARED_V4)),
            IpAddr::V6(v6) => (is_public_v6(v6), v6.is_unique_local() && !is_for_ec2(v6)),
        };
        match self {
            Self::Public => is_public,
            Self::PublicAndLoopback => is_public || address.is_loopback(),
            Self::Local => is_public || address.is_loopback() || is_private,
        }
    }

    /// What can be told of a URL before DNS has been asked.
    pub(crate) fn check(self, url: &str) -> Result<(), BadUrl> {
        match address(&parse(url)?) {
            Some(address) if !self.allows(address) => Err(BadUrl::OutOfReach),
            _ => Ok(()),
        }
    }
}

pub(crate) fn parse(url: &str) -> Result<Uri, BadUrl> {
    let is_whole = |uri: &Uri| {
        let (Some(authority), Some(host)) = (uri.authority(), uri.host()) else { return false };
        // A port that is no number would be dropped in silence.
        let has_port = !authority.as_str().ends_with(host);
        matches!(uri.scheme_str(), Some("http" | "https"))
            && !host.is_empty()
            && has_port == uri.port().is_some()
    };
    let is_plain = url.len() <= URL_BYTES && url.is_ascii();
    url.parse().ok().filter(|uri| is_plain && is_whole(uri)).ok_or(BadUrl::Malformed)
}

/// What may be shown of a URL: no password, path or query.
pub(crate) fn origin(url: &str) -> Option<String> {
    let uri = parse(url).ok()?;
    let port = uri.port().map(|port| format!(":{port}")).unwrap_or_default();
    Some(format!("{}://{}{port}", uri.scheme()?, uri.host()?))
}

fn within_v4(address: Ipv4Addr, (start, bits): ([u8; 4], u32)) -> bool {
    (address.to_bits() ^ u32::from_be_bytes(start)).leading_zeros() >= bits
}

/// EC2 keeps its own services, the metadata among them, in a private range.
fn is_for_ec2(address: Ipv6Addr) -> bool {
    matches!(address.segments(), [0xfd00, 0xec2, ..])
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    !NOT_PUBLIC_V4.into_iter().any(|range| within_v4(address, range))
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let within = |([first, second], bits): ([u16; 2], u32)| {
        let start = Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0);
        (address.to_bits() ^ start.to_bits()).leading_zeros() >= bits
    };
    within(([0x2000, 0], 3)) && !NOT_PUBLIC_V6.into_iter().any(within)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a stack, an emulator's stack and the local service may post to each address.
    #[track_caller]
    fn check(addresses: &str, expected: [bool; 3]) {
        for address in addresses.split_whitespace() {
            let reaches = [Reach::Public, Reach::PublicAndLoopback, Reach::Local];
            assert_eq!(
                reaches.map(|it| it.allows(address.parse().unwrap())),
                expected,
                "{address}"
            );
        }
    }

    #[test]
    fn the_addresses_beside_each_closed_range_are_public() {
        check(
            "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 128.0.0.0 169.255.0.0 \
             172.15.255.255 172.32.0.0 192.169.0.0 198.20.0.0 223.255.255.255 ::ffff:11.0.0.0 \
             2001:200:: 2001:db9:: 2003:: 2600::",
            [true, true, true],
        );
    }

    #[test]
    fn a_stack_reaches_neither_its_own_machine_nor_a_private_network() {
        check("127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1", [false, true, true]);
        check(
            "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.0 100.127.255.255 fc00:: \
             fd12::1 ::ffff:10.0.0.1",
            [false, false, true],
        );
    }

    #[test]
    fn nobody_reaches_what_is_link_local_reserved_or_wrapped() {
        check(
            "0.0.0.0 0.1.2.3 169.254.0.0 169.254.255.255 192.0.0.8 192.0.2.1 192.88.99.1 \
             198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 :: fe80::1 \
             fec0::1 ff02::1 ::ffff:169.254.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1 \
             2001:db8::1 3fff::1 fd00:ec2::1",
            [false, false, false],
        );
    }

    #[test]
    fn only_a_table_on_loopback_opens_loopback() {
        for endpoint in ["http://127.0.0.1:4566", "http://localhost:4566", "http://[::1]:4566"] {
            assert_eq!(Reach::of_stack(Some(endpoint)), Reach::PublicAndLoopback);
        }
        for endpoint in
            ["", "https://dynamodb.example", "http://localhost.example", "http://10.0.0.1"]
        {
            assert_eq!(Reach::of_stack(Some(endpoint)), Reach::Public);
        }
        assert_eq!(Reach::of_stack(None), Reach::Public);
    }

    #[test]
    fn a_url_is_judged_by_its_host() {
        let check = |url| Reach::Public.check(url);
        assert_eq!(check("https://10.0.0.1:pw@hooks.example:8443/a?b"), Ok(()));
        for url in ["http://hooks.example@10.0.0.1/", "https://[::ffff:a00:1]:1/"] {
            assert_eq!(check(url), Err(BadUrl::OutOfReach), "{url}");
        }
        for url in [
            "",
            "hooks.example/a",
            "ftp://a.example",
            "http://",
            "http://a.example:x/",
            "http://a.example/a b",
            "http://a.example/é",
        ] {
            assert_eq!(check(url), Err(BadUrl::Malformed), "{url}");
        }
    }

    #[test]
    fn an_origin_has_no_password_path_or_query() {
        assert_eq!(
            origin("https://me:pw@a.example:8/topic?auth=x").unwrap(),
            "https://a.example:8"
        );
    }
}
