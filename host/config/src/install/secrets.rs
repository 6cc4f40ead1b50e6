//! A manifest's request for a secret.

use paddock_grants::is_loopback;
use paddock_models::variables;
use paddock_registry::SecretPin;
use paddock_sandbox::net::Secret;
use url::Url;

use super::{Risk, requests::is_variable_name};
use crate::config::SecretTable;

/// `VARIABLE@ORIGIN`: what the user gives away, and to whom.
pub(super) fn short_form(secret: &SecretPin) -> String {
    let variables = Vec::from_iter(variables(&secret.value)).join(",");
    format!("{variables}@{}", secret.origin.trim_end_matches('/'))
}

pub(super) fn long_form(SecretPin { origin, header, value }: &SecretPin) -> String {
    format!("{header}: {value} for {origin}")
}

/// The entry of a plugin's `secrets` that grants the request, or why there can be none.
pub(super) fn to_table(secret: &SecretPin) -> Result<SecretTable, String> {
    let SecretPin { origin, header, value } = secret.clone();
    // Only the plain spelling, so that the user reads the very host that would get the secret.
    let is_plain = |url: &Url| url.origin().ascii_serialization() == origin.trim_end_matches('/');
    let origin = Url::parse(&origin).ok().filter(is_plain);
    let origin = origin.ok_or("its origin must be written like https://api.example.com")?;
    let names = Vec::from_iter(variables(&value));
    let are_well_formed = names.len() == value.matches("${").count()
        && names.iter().all(|name| is_variable_name(name));
    if names.is_empty() || !are_well_formed {
        return Err("its value must name a variable, as in \"Bearer ${TOKEN}\"".into());
    }
    let table = SecretTable { origin, header, value };
    let SecretTable { origin, header, value } = table.clone();
    Secret { origin, header, value, hidden: Vec::new() }.check().map_err(|it| it.to_string())?;
    Ok(table)
}

/// Its risk, and whether `granted` has its header for its origin, from whichever variable.
pub(super) fn judge(secret: &SecretPin, granted: &[SecretTable]) -> (Risk, bool) {
    let SecretTable { origin, header, .. } = match to_table(secret) {
        Ok(table) => table,
        Err(cause) => return (Risk::Invalid(cause), false),
    };
    // A manifest may name any variable for any origin, so no secret is ordinary.
    let how = if origin.scheme() == "http" && !is_loopback(&origin) { ", unencrypted" } else { "" };
    let why = format!("a secret: that server gets its value{how}, though the plugin does not");
    let is_it =
        |own: &SecretTable| own.origin == origin && own.header.eq_ignore_ascii_case(&header);
    (Risk::Sensitive(why), granted.iter().any(is_it))
}
