//! Tool names and call ids that a provider will accept.

use std::{
    borrow::Cow,
    hash::{DefaultHasher, Hash, Hasher},
};

use crate::providers::CallIds;

const MAX_NAME: usize = 64;
/// Nine letters and digits make an id that every provider takes.
const ID_LENGTH: usize = 9;

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// One rule serves all providers. A changed name ends in a digest, so that no two collide.
pub(super) fn tool_name(name: &str) -> Cow<'_, str> {
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well && name.len() <= MAX_NAME && name.chars().all(is_plain) {
        return name.into();
    }
    let lead = (!starts_well).then_some('_');
    let plain = lead.into_iter().chain(name.chars().map(|c| if is_plain(c) { c } else { '_' }));
    let stem: String = plain.take(MAX_NAME - ID_LENGTH - 1).collect();
    format!("{stem}_{}", digest(name)).into()
}

pub(super) fn call_id(id: &str, rule: CallIds) -> Cow<'_, str> {
    let is_accepted = match rule {
        CallIds::Any => true,
        CallIds::Plain(longest) => id.len() <= longest && id.chars().all(is_plain),
        CallIds::NineAlphanumerics => {
            id.len() == ID_LENGTH && id.chars().all(|c| c.is_ascii_alphanumeric())
        }
    };
    if is_accepted { id.into() } else { digest(id).into() }
}

fn digest(text: &str) -> String {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let mut rng = fastrand::Rng::with_seed(hasher.finish());
    (0..ID_LENGTH).map(|_| rng.alphanumeric()).collect()
}
