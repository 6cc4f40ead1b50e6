use std::{
    net::IpAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use url::{Host, Position, Url};

use crate::{
    Access, Denial, Grant, Layer, NetRule, Origin, Workspace, is_public, path::is_within,
    spelling::method_overrides, workspace::Safeguard,
};

/// Everything that decides one tool call's accesses. Cheap to clone.
///
/// Paths given to it are absolute, with links resolved.
#[derive(Debug, Clone)]
pub struct CallGrant(Arc<CallRights>);

#[derive(Debug)]
struct CallRights {
    tool: String,
    grant: Grant,
    workspace: Arc<Workspace>,
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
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
    /// intersected with its caller's. What no [`Origin::Plugin`] layer lists is refused.
    pub fn new(tool: String, grant: Grant, workspace: Arc<Workspace>) -> Self {
        let roots = |access| grant.roots(access).unwrap_or_default();
        let (readable, writable) = (roots(Access::Read), roots(Access::Write));
        Self(Arc::new(CallRights { tool, grant, workspace, readable, writable }))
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
        let workspace = self.workspace();
        let deny =
            |reason: &str, remedy| self.deny(access, workspace.display(path), reason, remedy);
        let naming = self.naming_layer(path, access);
        let named = naming.map_or(path, |(_, named)| named);
        let safeguard = workspace.safeguard(path, named, access == Access::Write);
        match (safeguard, self.0.grant.refuses_path(path, access)) {
            (Some(Safeguard::Unreachable), _) => Err(deny("it is Paddock's own state", None)),
            (Some(Safeguard::Frozen), _) => Err(deny("it decides what tools may do", None)),
            (Some(Safeguard::FixedLink), _) => {
                let reason =
                    "a safeguard depends on a link in this path; use the path that it leads to";
                Err(deny(reason, None))
            }
            (Some(Safeguard::Liftable { is_hidden, depth, link }), _) => {
                let guarded: PathBuf = path.components().take(depth).collect();
                let mut reason = match is_hidden {
                    true => "it is hidden, as it may hold secrets".to_owned(),
                    false => "it is protected, as other programs run what it holds".to_owned(),
                };
                if let Some(link) = link {
                    reason += &format!(": {} leads to it", workspace.display(link));
                }
                let entry = workspace.display(&guarded);
                Err(deny(&reason, naming.map(|(layer, _)| layer.remedy(access, &entry))))
            }
            (None, Some(layer)) => {
                // Suggest the folder, but never the whole workspace or anything above it.
                let folder = path.parent().filter(|folder| !is_within(workspace.root(), folder));
                let entry = workspace.display(folder.unwrap_or(path));
                Err(deny(&layer.reason(access), Some(layer.remedy(access, &entry))))
            }
            (None, None) if naming.is_none() => Err(deny("no plugin's table grants it", None)),
            (None, None) => Ok(()),
        }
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
        if let Some(layer) = self.0.grant.refuses_request(method, url) {
            return Err(self.deny_request(
                method,
                url,
                &layer.reason(Access::Network),
                Some(layer),
            ));
        }
        let mut private = self.0.grant.layers().filter_map(Layer::private_network);
        if !self.plugin_layers().any(|layer| layer.rights.network.is_some()) {
            return Err(self.forbid_request(method, url, "no plugin's table grants it"));
        } else if private.all(|mut rules| rules.any(|rule| rule.allows(method, url))) {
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
        if is_public(address) {
            return Ok(());
        }
        let reason = "it is a private address, which a wildcard does not cover";
        Err(self.deny_request(method, url, reason, self.plugin_layers().next()))
    }

    /// A denial for a rule that no grant can lift, such as the one against making links.
    pub fn forbid(&self, access: Access, target: String, reason: &str) -> Denial {
        self.deny(access, target, reason, None)
    }

    /// The same for a request.
    pub fn forbid_request(&self, method: &str, url: &Url, reason: &str) -> Denial {
        self.deny_request(method, url, reason, None)
    }

    fn deny(&self, access: Access, target: String, reason: &str, remedy: Option<String>) -> Denial {
        Denial { tool: self.0.tool.clone(), access, target, reason: reason.to_owned(), remedy }
    }

    fn deny_request(&self, method: &str, url: &Url, reason: &str, by: Option<&Layer>) -> Denial {
        let remedy = by.and_then(|layer| {
            let origin = NetRule::for_origin(url)?;
            // If the user granted only part of this origin, suggest this request and not all of it.
            let mut rules = layer.rights.network.iter().flatten();
            let is_partial = rules.any(|rule| rule.names_one_host() && origin.contains(rule));
            let entry = if is_partial { NetRule::for_request(method, url)? } else { origin };
            Some(layer.remedy(Access::Network, &String::from(entry)))
        });
        // Without the user name and query, which may hold secrets.
        let place = &url[Position::BeforeHost..Position::AfterPath];
        self.deny(Access::Network, format!("{method} {}://{place}", url.scheme()), reason, remedy)
    }

    fn plugin_layers(&self) -> impl Iterator<Item = &Layer> {
        self.0.grant.layers().filter(|layer| matches!(layer.origin, Origin::Plugin(_)))
    }

    /// The plugin's layer, and the deepest root in it that covers `path`. Safeguards apply only
    /// below that root, which is how naming a hidden path unhides it. Should a grant hold two
    /// plugin layers, as in a resumed run, the stricter one counts.
    fn naming_layer(&self, path: &Path, access: Access) -> Option<(&Layer, &Path)> {
        let length = |root: &Path| root.as_os_str().len();
        self.plugin_layers()
            .filter_map(|layer| {
                let covering = layer.rights.roots(access)?.filter(|root| is_within(path, root));
                Some((layer, covering.max_by_key(|root| length(root))?.as_path()))
            })
            .min_by_key(|(_, root)| length(root))
    }
}
