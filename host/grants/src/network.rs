use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::spelling::climbs;

/// One entry of a `network` list: `[METHOD ][http://]host[:port][/path*]`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct NetRule {
    method: Option<String>,
    /// `None` allows either scheme. Only a bare `*` has that.
    scheme: Option<Scheme>,
    host: HostPattern,
    /// `None` allows any port. Only a bare `*` has that.
    port: Option<u16>,
    path: PathPattern,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Scheme {
    Http,
    Https,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum HostPattern {
    Any,
    /// Holds the leading dot.
    Below(String),
    Exact(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum PathPattern {
    Any,
    Prefix(String),
    Exact(String),
}

/// A `network` entry that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("bad network entry {entry:?}: {cause}; the form is [METHOD ][http://]host[:port][/path*]")]
pub struct NetRuleError {
    entry: String,
    cause: &'static str,
}

impl NetRule {
    /// Entries for the read-only methods, to any host. Other layers still limit the hosts.
    pub fn fetching() -> [Self; 2] {
        ["GET", "HEAD"].map(|method| {
            let (host, path) = (HostPattern::Any, PathPattern::Any);
            Self { method: Some(method.to_owned()), scheme: None, host, port: None, path }
        })
    }

    /// The entry for just this method and path.
    pub(crate) fn for_request(method: &str, url: &Url) -> Option<Self> {
        format!("{method} {}{}", url.origin().ascii_serialization(), url.path()).parse().ok()
    }

    /// The narrowest entry that covers every path and method at the origin of `url`.
    pub(crate) fn for_origin(url: &Url) -> Option<Self> {
        url.origin().ascii_serialization().parse().ok()
    }

    /// Whether this entry covers the request, without a DNS lookup.
    pub fn allows(&self, method: &str, url: &Url) -> bool {
        let scheme = match url.scheme() {
            "http" => Scheme::Http,
            "https" => Scheme::Https,
            _ => return false,
        };
        self.method.as_deref().is_none_or(|own| own == method)
            && self.scheme.is_none_or(|own| own == scheme)
            && self.port.is_none_or(|own| Some(own) == url.port_or_known_default())
            && url.host_str().is_some_and(|host| self.host.covers(host.trim_end_matches('.')))
            && self.path.covers(url.path())
    }

    /// Whether the entry names one host, with no wildcard.
    pub fn names_one_host(&self) -> bool {
        matches!(self.host, HostPattern::Exact(_))
    }

    /// Whether it allows only HTTPS to one host, on the usual port.
    pub fn is_plain_https(&self) -> bool {
        self.names_one_host() && (self.scheme, self.port) == (Some(Scheme::Https), Some(443))
    }

    /// Whether its host is a private address or a local name, without a DNS lookup.
    pub fn may_be_private(&self) -> bool {
        let HostPattern::Exact(host) = &self.host else { return false };
        match host.trim_matches(['[', ']']).parse() {
            Ok(address) => !crate::is_public(address),
            Err(_) => host.rsplit_once('.').is_none_or(|(_, top)| {
                matches!(top, "localhost" | "local" | "internal" | "lan" | "arpa")
            }),
        }
    }

    /// Whether it allows every request that `other` does, without a DNS lookup.
    pub fn contains(&self, other: &Self) -> bool {
        self.intersect(other).as_ref() == Some(other)
    }

    /// Whether a table with this entry lets a plugin use `other`, as far as can be told without a
    /// DNS lookup: a wildcard does not cover a host that is evidently private.
    pub fn covers(&self, other: &Self) -> bool {
        self.contains(other) && (self.names_one_host() || !other.may_be_private())
    }

    /// Whether it allows only methods that read.
    pub fn only_fetches(&self) -> bool {
        Self::fetching().iter().any(|fetching| fetching.contains(self))
    }

    /// The entry that allows exactly what both allow, if there is any such request.
    pub fn intersect(&self, other: &Self) -> Option<Self> {
        Some(Self {
            method: agree(&self.method, &other.method)?,
            scheme: agree(&self.scheme, &other.scheme)?,
            port: agree(&self.port, &other.port)?,
            host: narrower(&self.host, &other.host, HostPattern::contains)?,
            path: narrower(&self.path, &other.path, PathPattern::contains)?,
        })
    }
}

fn agree<T: Clone + PartialEq>(a: &Option<T>, b: &Option<T>) -> Option<Option<T>> {
    narrower(a, b, |wide, narrow| wide.is_none() || wide == narrow)
}

fn narrower<T: Clone>(a: &T, b: &T, contains: impl Fn(&T, &T) -> bool) -> Option<T> {
    if contains(a, b) { Some(b.clone()) } else { contains(b, a).then(|| a.clone()) }
}

impl Scheme {
    fn default_port(self) -> u16 {
        match self {
            Self::Http => 80,
            Self::Https => 443,
        }
    }
}

impl HostPattern {
    fn parse(text: &str) -> Result<Self, &'static str> {
        if text == "*" {
            return Ok(Self::Any);
        }
        let below = text.strip_prefix("*.");
        let parse = |name: &str| {
            Host::parse(name.trim_end_matches('.')).map_err(|_| "that is not a host name")
        };
        // Parsing turns other spellings, such as `%2a` and `。`, into the characters checked here.
        let name = parse(below.unwrap_or(text))?.to_string();
        if name.contains('*') {
            return Err("a host's wildcard can only be `*` or a leading `*.`");
        } else if name.contains([',', ';']) {
            return Err("an entry names one host");
        }
        match (below, parse(&name)?) {
            (None, host) => Ok(Self::Exact(host.to_string())),
            (Some(_), Host::Domain(domain)) => Ok(Self::Below(format!(".{domain}"))),
            (Some(_), _) => Err("an address cannot follow `*.`"),
        }
    }

    fn covers(&self, host: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Below(suffix) => host.ends_with(suffix),
            Self::Exact(own) => own == host,
        }
    }

    fn contains(&self, other: &Self) -> bool {
        match other {
            Self::Any => *self == Self::Any,
            Self::Below(name) => !matches!(self, Self::Exact(_)) && self.covers(name),
            Self::Exact(name) => self.covers(name),
        }
    }
}

impl PathPattern {
    fn parse(text: &str) -> Result<Self, &'static str> {
        if matches!(text, "" | "/" | "/*") {
            return Ok(Self::Any);
        }
        let prefix = text.strip_suffix('*');
        let path = prefix.unwrap_or(text);
        if path.contains(['*', '?', '#']) {
            return Err("a path can only end in `*`, and has no query");
        } else if climbs(path) {
            return Err("a path cannot hold `..`");
        }
        // Spelled as it will be in the URL of a request. Without its `*`, `/a/.*` would become `/a/`.
        let url = Url::parse(&format!("http://host{text}")).map_err(|_| "that is not a path")?;
        match (url.path().trim_end_matches('*').to_owned(), prefix) {
            (path, _) if path == "/" => Err("leave the path out to allow every one"),
            (path, Some(_)) => Ok(Self::Prefix(path)),
            (path, None) => Ok(Self::Exact(path)),
        }
    }

    fn covers(&self, path: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Prefix(prefix) => path.starts_with(prefix) && !climbs(path),
            Self::Exact(own) => own == path,
        }
    }

    fn contains(&self, other: &Self) -> bool {
        match other {
            Self::Any => *self == Self::Any,
            Self::Prefix(path) => !matches!(self, Self::Exact(_)) && self.covers(path),
            Self::Exact(path) => self.covers(path),
        }
    }
}

impl FromStr for NetRule {
    type Err = NetRuleError;

    fn from_str(entry: &str) -> Result<Self, NetRuleError> {
        parse(entry).map_err(|cause| NetRuleError { entry: entry.to_owned(), cause })
    }
}

fn parse(entry: &str) -> Result<NetRule, &'static str> {
    let (method, target) = match entry.split_whitespace().collect::<Vec<_>>()[..] {
        [target] => (None, target),
        [method, target] if method.bytes().all(|byte| byte.is_ascii_alphabetic()) => {
            (Some(method.to_ascii_uppercase()), target)
        }
        _ => return Err("expected a host, or one method and a host"),
    };
    // A path may hold a URL of its own.
    let (scheme, rest) = match target.split_once("://").filter(|(name, _)| !name.contains('/')) {
        None => (None, target),
        Some((name, rest)) if name.eq_ignore_ascii_case("http") => (Some(Scheme::Http), rest),
        Some((name, rest)) if name.eq_ignore_ascii_case("https") => (Some(Scheme::Https), rest),
        Some(_) => return Err("only http and https can be granted"),
    };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !authority.ends_with(']') => {
            (host, Some(port.parse().map_err(|_| "the port is not a number up to 65535")?))
        }
        _ => (authority, None),
    };
    let host = HostPattern::parse(host)?;
    let (scheme, port) = if host == HostPattern::Any {
        (scheme, port)
    } else {
        let scheme = scheme.unwrap_or(Scheme::Https);
        (Some(scheme), Some(port.unwrap_or(scheme.default_port())))
    };
    Ok(NetRule { method, scheme, host, port, path: PathPattern::parse(path)? })
}

impl fmt::Display for NetRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let any_host = self.host == HostPattern::Any;
        if let Some(method) = &self.method {
            write!(f, "{method} ")?;
        }
        match self.scheme {
            Some(Scheme::Http) => f.write_str("http://")?,
            Some(Scheme::Https) if any_host => f.write_str("https://")?,
            _ => {}
        }
        match &self.host {
            HostPattern::Any => f.write_str("*")?,
            HostPattern::Below(suffix) => write!(f, "*{suffix}")?,
            HostPattern::Exact(host) => f.write_str(host)?,
        }
        let implied = self.scheme.filter(|_| !any_host).map(Scheme::default_port);
        if let Some(port) = self.port.filter(|port| Some(*port) != implied) {
            write!(f, ":{port}")?;
        }
        match &self.path {
            PathPattern::Any => Ok(()),
            PathPattern::Prefix(prefix) => write!(f, "{prefix}*"),
            PathPattern::Exact(path) => f.write_str(path),
        }
    }
}

impl TryFrom<String> for NetRule {
    type Error = NetRuleError;

    fn try_from(entry: String) -> Result<Self, NetRuleError> {
        entry.parse()
    }
}

impl From<NetRule> for String {
    fn from(rule: NetRule) -> Self {
        rule.to_string()
    }
}
