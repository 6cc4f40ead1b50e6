//! Why a request got no answer, in the terms of `wasi:http`.

use std::{error::Error as StdError, io, iter, net::IpAddr};

use http::Uri;
use wasmtime_wasi_http::Error;

use super::resolve::LookupError;

#[derive(Debug)]
pub(super) enum SendError {
    /// The host resolved to this address, which is out of reach.
    Private(IpAddr),
    Other(Error),
}

impl SendError {
    pub fn new(error: reqwest::Error, proxy: Option<&Uri>) -> Self {
        let refused = |cause: &io::Error| cause.kind() == io::ErrorKind::ConnectionRefused;
        let tls = find::<rustls::Error>(&error);
        Self::Other(match (find(&error), proxy.and_then(Uri::authority)) {
            (Some(LookupError::Private(address)), _) => return Self::Private(*address),
            _ if matches!(tls, Some(rustls::Error::InvalidCertificate(_))) => {
                Error::TlsCertificateError
            }
            (_, Some(proxy)) => {
                internal_error(format!("through the proxy {proxy}: {}", cause(error)))
            }
            (Some(LookupError::Failed(cause)), _) => {
                Error::DnsError { rcode: Some(cause.to_string()), info_code: None }
            }
            _ if find(&error).is_some_and(refused) => Error::ConnectionRefused,
            _ => internal_error(cause(error)),
        })
    }

    /// The lookup failed by which a wildcard's host is checked before a proxy is asked for it.
    pub fn before_proxy(error: LookupError) -> Self {
        match error {
            LookupError::Private(address) => Self::Private(address),
            LookupError::Failed(cause) => Self::Other(internal_error(format!(
                "behind a proxy, a host must be named in the plugin's network list, or else \
                 resolve on this machine ({cause})"
            ))),
        }
    }
}

/// An error that has no code of its own.
pub(super) fn internal_error(text: String) -> Error {
    Error::InternalError(Some(text))
}

/// The innermost cause, which says the most and does not repeat the URL.
pub(super) fn cause(error: reqwest::Error) -> String {
    causes(&error.without_url()).last().map(ToString::to_string).unwrap_or_default()
}

fn find<T: StdError + 'static>(error: &reqwest::Error) -> Option<&T> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn StdError + 'static)> {
    iter::successors(Some(error as &dyn StdError), |error| {
        // The `source` of an I/O error skips the error that it wraps.
        match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped as &dyn StdError),
            None => (*error).source(),
        }
    })
}
