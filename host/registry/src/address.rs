use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use oci_client::Reference;
use url::Url;

use crate::http;

const OCI_FORM: &str = "the form is oci://REGISTRY/NAME[:TAG][@DIGEST]";

/// Where a component can be downloaded: `https://…`, `oci://…`, or `http://…` on this machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PluginAddress(pub(crate) AddressKind);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum AddressKind {
    Web(Url),
    Oci(Reference),
}

impl PluginAddress {
    /// The last part of its path: a file's name, or a repository's.
    pub fn last_part(&self) -> &str {
        let path = match &self.0 {
            AddressKind::Web(url) => url.path(),
            AddressKind::Oci(reference) => reference.repository(),
        };
        path.rsplit('/').next().unwrap_or(path)
    }
}

impl FromStr for PluginAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let authority = rest.split('/').next().unwrap_or(rest);
        // The message leaves the address out, since it holds a password.
        ensure!(
            !authority.contains('@'),
            "an address cannot hold a login, since it is saved in the project; use a registry and `docker login`"
        );
        match scheme {
            "oci" => reference(authority, rest).map(AddressKind::Oci),
            "https" | "http" => url(text).map(AddressKind::Web),
            _ => bail!("{text:?} is not an address that starts with https:// or oci://"),
        }
        .map(Self)
    }
}

fn url(text: &str) -> Result<Url> {
    let url = Url::parse(text).with_context(|| format!("{text:?} is not an address"))?;
    http::check_https(None, &url)?;
    Ok(url)
}

fn reference(host: &str, text: &str) -> Result<Reference> {
    // Docker would look for such a name on Docker Hub, where anyone may have taken it.
    let is_host = host.contains(['.', ':']) || host == "localhost";
    ensure!(is_host && host != text, "oci://{text} needs a registry and a name; {OCI_FORM}");
    text.parse()
        .with_context(|| format!("oci://{text} is not an address; {OCI_FORM}, in lower case"))
}
