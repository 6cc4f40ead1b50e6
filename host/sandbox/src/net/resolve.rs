//! Name lookup, where private addresses are refused.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use futures::future::BoxFuture;
use paddock_grants::{AddressScope, is_public};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

/// Looks up host names in place of the system.
pub trait Resolver: Send + Sync {
    fn resolve(&self, host: &str) -> BoxFuture<'static, io::Result<Vec<IpAddr>>>;
}

pub(super) struct SystemResolver;

impl Resolver for SystemResolver {
    fn resolve(&self, host: &str) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> {
        let target = (host.to_owned(), 0);
        Box::pin(async { Ok(tokio::net::lookup_host(target).await?.map(|at| at.ip()).collect()) })
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum LookupError {
    #[error("{0} is a private address")]
    Private(IpAddr),
    #[error("{0}")]
    Failed(io::Error),
}

/// A resolver that answers only within `reach`. A client connects to the very addresses that were
/// checked, so a name cannot pass and then resolve elsewhere.
#[derive(Clone)]
pub(super) struct GuardedResolver {
    pub resolver: Arc<dyn Resolver>,
    pub reach: AddressScope,
}

impl GuardedResolver {
    pub async fn addresses(&self, host: &str) -> Result<Vec<IpAddr>, LookupError> {
        let addresses = self.resolver.resolve(host).await.map_err(LookupError::Failed)?;
        match addresses.iter().find(|address| !is_public(**address)) {
            Some(private) if self.reach == AddressScope::PublicOnly => {
                Err(LookupError::Private(*private))
            }
            _ if addresses.is_empty() => Err(LookupError::Failed(io::Error::other("no address"))),
            _ => Ok(addresses),
        }
    }
}

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let lookup = self.clone();
        Box::pin(async move {
            let addresses = lookup.addresses(name.as_str()).await?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}
