//! What the lock records of a component, and how two such records differ.

use std::collections::{BTreeMap, BTreeSet};

use paddock_registry::{PluginDigest, PluginPin, RequestedRights, SecretPin, ToolPin};
use paddock_sandbox::{Inspection, Manifest, SecretManifest, Tool, ToolManifest};

use super::{RightKind, registry_error, requests::listed, secrets};
use crate::Result;

/// One way in which a new component differs from the pinned one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    /// Such as "digest" or "description of greet".
    pub subject: String,
    /// `None` if it is new.
    pub before: Option<String>,
    /// `None` if it is gone.
    pub after: Option<String>,
}

pub(crate) fn digest_of(inspection: &Inspection) -> Result<PluginDigest> {
    inspection.digest.parse().map_err(registry_error)
}

/// What the lock would record of this component.
pub(crate) fn pin(plugin: &str, source: &str, inspection: &Inspection) -> Result<PluginPin> {
    let Manifest {
        read_only, fs_write, network, secrets, env, calls_tools, tools: declared, ..
    } = inspection.manifest.clone();
    let tools = inspection.tools_of(plugin);
    let tools = tools.iter().map(|tool| {
        let declared = declared.get(&tool.name).cloned().unwrap_or_default();
        let pinned = ToolPin {
            description: tool.description.clone(),
            input_schema: tool.input_schema.to_string(),
            permission: declared
                .permission
                .map(|kinds| kinds.iter().map(|kind| kind.key().to_owned()).collect()),
            needs_env: declared.needs_env,
        };
        (tool.name.clone(), pinned)
    });
    let calls_tools = calls_tools || inspection.imports_tools;
    let secrets = secrets.into_iter();
    let secrets = secrets
        .map(|SecretManifest { origin, header, value }| SecretPin { origin, header, value })
        .collect();
    Ok(PluginPin {
        source: source.to_owned(),
        digest: digest_of(inspection)?,
        undecided: Vec::new(),
        refused: Vec::new(),
        requests: RequestedRights { read_only, fs_write, network, env, calls_tools, secrets },
        tools: tools.collect(),
        wit_tools: BTreeMap::new(),
    })
}

/// Whether `pinned` has the descriptions of `inspection`, which was made with a `wit` file.
pub(crate) fn pins_wit(plugin: &str, pinned: &PluginPin, inspection: &Inspection) -> bool {
    pin(plugin, "", inspection).is_ok_and(|now| now.tools == pinned.wit_tools)
}

/// The component as `pin` describes it: the reverse of [`pin`].
pub(crate) fn described_by(pin: &PluginPin) -> serde_json::Result<Inspection> {
    let RequestedRights { read_only, fs_write, network, env, calls_tools, secrets } =
        pin.requests.clone();
    let (mut tools, mut declared) = (Vec::new(), BTreeMap::new());
    for (name, tool) in pin.tools.clone() {
        let ToolPin { description, input_schema, permission, needs_env } = tool;
        let permission = serde_json::from_value(serde_json::json!(permission))?;
        declared.insert(name.clone(), ToolManifest { permission, needs_env, ..Default::default() });
        tools.push(Tool { name, description, input_schema: serde_json::from_str(&input_schema)? });
    }
    let secrets = secrets.into_iter();
    let secrets = secrets
        .map(|SecretPin { origin, header, value }| SecretManifest { origin, header, value })
        .collect();
    let manifest = Manifest {
        read_only,
        fs_write,
        network,
        secrets,
        env,
        calls_tools,
        tools: declared,
        ..Manifest::default()
    };
    Ok(Inspection::recorded(pin.digest.to_string(), tools, manifest))
}

/// All that differs, with the requested rights last.
pub fn differences(old: &PluginPin, new: &PluginPin) -> Vec<Difference> {
    let mut found = Vec::new();
    let mut compare = |subject: &str, before: Option<String>, after: Option<String>| {
        if before != after {
            found.push(Difference { subject: subject.to_owned(), before, after });
        }
    };
    compare("source", Some(old.source.clone()), Some(new.source.clone()));
    compare("digest", Some(old.digest.to_string()), Some(new.digest.to_string()));
    let [old_tools, new_tools] = [old, new].map(|pin| {
        let own = pin.tools.iter().map(|(name, tool)| (name.clone(), tool));
        let in_wit =
            pin.wit_tools.iter().map(|(name, tool)| (format!("{name} in the wit file"), tool));
        BTreeMap::from_iter(own.chain(in_wit))
    });
    for name in old_tools.keys().chain(new_tools.keys()).collect::<BTreeSet<_>>() {
        match [&old_tools, &new_tools].map(|tools| tools.get(name).copied()) {
            [Some(old), Some(new)] => {
                for ((aspect, before), (_, after)) in aspects(old).into_iter().zip(aspects(new)) {
                    compare(&format!("{aspect} of {name}"), Some(before), Some(after));
                }
            }
            either => {
                let [before, after] = either.map(|tool| {
                    tool.map(|tool| {
                        aspects(tool).map(|(aspect, text)| format!("{aspect}: {text}")).join("\n")
                    })
                });
                compare(&format!("tool {name}"), before, after);
            }
        }
    }
    let requests = |pin: &PluginPin| -> BTreeSet<_> {
        // A secret is compared whole: its header is not part of its short form.
        let whole =
            pin.requests.secrets.iter().map(|it| (RightKind::Secrets, secrets::long_form(it)));
        listed(&pin.requests)
            .filter(|(right, _)| *right != RightKind::Secrets)
            .chain(whole)
            .collect()
    };
    let [old, new] = [old, new].map(requests);
    for entry @ (right, value) in old.symmetric_difference(&new) {
        let [before, after] =
            [&old, &new].map(|set| set.contains(entry).then(|| value.escape_debug().to_string()));
        compare(&format!("request for {}", right.key()), before, after);
    }
    found
}

fn aspects(tool: &ToolPin) -> [(&'static str, String); 4] {
    let permission = tool.permission.as_ref().map(|kinds| format!("{kinds:?}"));
    [
        ("description", tool.description.clone()),
        ("parameters", tool.input_schema.clone()),
        ("permission", permission.unwrap_or_else(|| "all that the plugin has".to_owned())),
        ("needs_env", format!("{:?}", tool.needs_env)),
    ]
}
