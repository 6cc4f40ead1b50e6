mod entries;
mod explain;
mod granted;
mod programs;

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use url::{Host, Url};

pub use self::entries::ReadableEntries;
use crate::{
    Access, Advisor, Denial, Grant, Layer, NetRule, Right, Workspace, is_public, path::is_within,
    spelling::method_overrides, workspace::Safeguard,
};

/// Everything that decides one tool call's accesses. Cheap to clone.
///
/// Paths given to it are absolute, with links resolved.
#[derive(Debug, Clone)]
pub struct CallGrant(Arc<CallRights>);

#[derive(Debug, Clone)]
struct CallRights {
    tool: String,
    grant: Grant,
    workspace: Arc<Workspace>,
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    /// The entries of the plugin's layers that the user gave when asked.
    granted: Vec<Right>,
    /// `grant` without those entries, layer for layer. `None` if there are none.
    configured: Option<Grant>,
    advisor: Option<Arc<dyn Advisor>>,
}

/// Which addresses an allowed request may be sent to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum AddressScope {
    /// Only a wildcard matched the host, so it must resolve to public addresses.
    PublicOnly,
    /// The plugin's table names the host itself.
    AnyAddress,
}

impl CallGrant {
    /// The rights of `tool` (as `plugin.tool`) under `grant`, which is the tool's own grant
    /// intersected with its caller's. What no plugin's layer lists is refused.
    pub fn new(tool: String, grant: Grant, workspace: Arc<Workspace>) -> Self {
        Self::advised(tool, grant, workspace, None)
    }

    /// Like [`new`](Self::new), with an `advisor` that words the remedies.
    pub fn advised(
        tool: String,
        grant: Grant,
        workspace: Arc<Workspace>,
        advisor: Option<Arc<dyn Advisor>>,
    ) -> Self {
        let (readable, writable, granted) = Default::default();
        Self::from_parts(CallRights {
            tool,
            grant,
            workspace,
            readable,
            writable,
            granted,
            configured: None,
            advisor,
        })
    }

    /// These rights, as far as `other` has them too.
    #[must_use]
    pub fn within(&self, other: &Self) -> Self {
        // With no plugin's table it allows nothing, and must not gain the other's.
        if self.plugin_layers().next().is_none() {
            return self.clone();
        }
        let grant = self.grant().intersect(other.grant());
        Self::from_parts(CallRights { grant, ..CallRights::clone(&self.0) })
    }

    /// Works out the roots.
    fn from_parts(rights: CallRights) -> Self {
        let roots = |access| rights.grant.roots(access).unwrap_or_default();
        let (readable, writable) = (roots(Access::Read), roots(Access::Write));
        Self(Arc::new(CallRights { readable, writable, ..rights }))
    }

    pub fn grant(&self) -> &Grant {
        &self.0.grant
    }

    pub fn workspace(&self) -> &Workspace {
        &self.0.workspace
    }

    /// The outermost paths that the call may read.
    pub fn readable_roots(&self) -> &[PathBuf] {
        &self.0.readable
    }

    /// The outermost paths that the call may write.
    pub fn writable_roots(&self) -> &[PathBuf] {
        &self.0.writable
    }

    /// Every path that the plugin's table names.
    pub fn plugin_roots(&self) -> impl Iterator<Item = &PathBuf> {
        self.plugin_layers().filter_map(|layer| layer.rights.roots(Access::Read)).flatten()
    }

    /// Whether `path` is a folder on the way to something readable, so that it may be traversed
    /// and may list the entries that lead there.
    pub fn leads_to_grant(&self, path: &Path) -> bool {
        let mut roots = self.0.readable.iter().chain(self.plugin_roots());
        roots.any(|root| {
            root != path && is_within(root, path) && self.allows_path(root, Access::Read)
        })
    }

    /// [`check_path`](Self::check_path) without the cost of explaining a refusal.
    pub fn allows_path(&self, path: &Path, access: Access) -> bool {
        self.0.grant.refuses_path(path, access).is_none()
            && self.naming_layer(path, access).is_some_and(|(_, named)| {
                self.workspace().safeguard(path, named, access == Access::Write).is_none()
            })
    }

    /// Decides a read or write of `path`.
    pub fn check_path(&self, path: &Path, access: Access) -> Result<(), Denial> {
        if self.allows_path(path, access) { Ok(()) } else { Err(self.deny_path(path, access)) }
    }

    /// Like [`check_path`](Self::check_path), for a file that has just been found to be a secret.
    pub fn check_secret(&self, path: &Path, access: Access) -> Result<(), Denial> {
        let mut workspace = self.workspace().clone();
        workspace.hide_path(path);
        let rights = CallRights { workspace: Arc::new(workspace), ..CallRights::clone(&self.0) };
        Self(Arc::new(rights)).check_path(path, access)
    }

    /// Decides a request by its URL. Under [`AddressScope::PublicOnly`] the sender must also pass each
    /// address that the host resolves to through [`check_address`](Self::check_address).
    ///
    /// A method that the query asks for, as with `_method`, must be granted too.
    pub fn check_request(&self, method: &str, url: &Url) -> Result<AddressScope, Denial> {
        let mut scope = self.check_method(method, url)?;
        for other in method_overrides(url) {
            if self.check_method(&other, url)? == AddressScope::PublicOnly {
                scope = AddressScope::PublicOnly;
            }
        }
        Ok(scope)
    }

    fn check_method(&self, method: &str, url: &Url) -> Result<AddressScope, Denial> {
        if self.0.grant.refuses_request(method, url).is_some() {
            return Err(self.deny_request(method, url, false));
        } else if !self.plugin_layers().any(|layer| layer.rights.network.is_some()) {
            return Err(self.forbid_request(method, url, "no plugin's table grants it"));
        } else if self.plugin_layers().all(|layer| self.names_host(layer, method, url)) {
            return Ok(AddressScope::AnyAddress);
        }
        match url.host() {
            Some(Host::Ipv4(address)) => self.check_address(method, url, address.into())?,
            Some(Host::Ipv6(address)) => self.check_address(method, url, address.into())?,
            _ => {}
        }
        Ok(AddressScope::PublicOnly)
    }

    /// Refuses an `address` that is not public, for a request with [`AddressScope::PublicOnly`].
    pub fn check_address(&self, method: &str, url: &Url, address: IpAddr) -> Result<(), Denial> {
        if is_public(address) { Ok(()) } else { Err(self.deny_request(method, url, true)) }
    }

    /// A host that the user granted when asked counts only if its name shows that it is private.
    fn names_host(&self, layer: &Layer, method: &str, url: &Url) -> bool {
        let is_granted = |rule: &NetRule| self.0.granted.contains(&Right::Network(rule.clone()));
        let mut rules = layer.private_network().into_iter().flatten();
        rules.any(|rule| rule.allows(method, url) && (!is_granted(rule) || rule.may_be_private()))
    }

    fn plugin_layers(&self) -> impl Iterator<Item = &Layer> {
        self.0.grant.layers().filter(|layer| layer.is_plugins())
    }

    /// The strictest safeguard that refuses `path` under any of the plugin's layers.
    fn safeguard(&self, path: &Path, access: Access) -> Option<Safeguard<'_>> {
        let all = self.plugin_layers().filter_map(|layer| self.safeguard_in(layer, path, access));
        all.max_by_key(|safeguard| match safeguard {
            Safeguard::Liftable { is_hidden, depth, .. } => (*depth, *is_hidden),
            _ => (usize::MAX, true),
        })
    }

    /// The safeguard that refuses `path` under `layer`, or would if that covered it.
    fn safeguard_in(&self, layer: &Layer, path: &Path, access: Access) -> Option<Safeguard<'_>> {
        let workspace = self.workspace();
        let named = layer.deepest_root(path, access).unwrap_or(workspace.default_grant(path));
        workspace.safeguard(path, named, access == Access::Write)
    }

    fn is_safeguarded_in(&self, layer: &Layer, path: &Path, access: Access) -> bool {
        self.safeguard_in(layer, path, access).is_some()
    }

    /// The plugin's layer, and the deepest root in it that covers `path`. Safeguards apply only
    /// below that root, which is how naming a hidden path unhides it. Should a grant hold two
    /// plugin layers, as in a resumed run, the stricter one counts.
    fn naming_layer(&self, path: &Path, access: Access) -> Option<(&Layer, &Path)> {
        self.plugin_layers()
            .filter_map(|layer| Some((layer, layer.deepest_root(path, access)?)))
            .min_by_key(|(_, root)| root.as_os_str().len())
    }
}
