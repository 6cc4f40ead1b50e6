use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{sections::Sections, wit_source};
use crate::{LoadError, source};

const MAX_WIT_BYTES: u64 = 4 << 20;

/// Doc comments by path: `interface/item/member`. A world's interface name is empty.
#[derive(Default)]
pub(super) struct Docs(BTreeMap<String, String>);

impl Docs {
    /// Reads every source of descriptions. A later one overrides an earlier one.
    pub fn gather(wit: Option<&Path>, sections: &Sections<'_>) -> Result<Self, LoadError> {
        let embedded = sections.wit.iter().chain(&sections.package_docs).map(|s| s.len() as u64);
        source::check_size("its embedded WIT", embedded.sum(), MAX_WIT_BYTES)?;
        let mut docs = Self::default();
        for section in &sections.package_docs {
            docs.add_package_docs(section);
        }
        for section in &sections.wit {
            wit_source::read(&String::from_utf8_lossy(section), &mut docs);
        }
        for file in wit_files(wit)? {
            let bytes = source::read_file(&file, MAX_WIT_BYTES)?;
            wit_source::read(&String::from_utf8_lossy(&bytes), &mut docs);
        }
        Ok(docs)
    }

    pub fn get(&self, path: &str) -> &str {
        self.0.get(path).map_or("", String::as_str)
    }

    /// Whether the item at `path`, or one of its members, is described.
    pub fn covers(&self, path: &str) -> bool {
        let members = format!("{path}/");
        let first = self.0.range(members.clone()..).next();
        self.0.contains_key(path) || first.is_some_and(|(key, _)| key.starts_with(&members))
    }

    pub fn insert(&mut self, path: &[&str], text: &str) {
        // Long names, repeated in the path of each member, would take quadratic memory.
        if !text.trim().is_empty() && path.iter().all(|name| name.len() <= 128) {
            self.0.insert(path.join("/"), text.trim().to_owned());
        }
    }

    /// The section is a version byte and JSON. One that cannot be read costs only descriptions.
    fn add_package_docs(&mut self, section: &[u8]) {
        let json = section.get(1..).and_then(|json| serde_json::from_slice(json).ok());
        let package: Value = json.unwrap_or_default();
        for (_, world) in entries(&package, &["worlds"]) {
            self.add_scope("", world);
            for (name, interface) in entries(world, &["interfaces", "interface_exports"]) {
                self.add_scope(name, interface);
            }
        }
        for (name, interface) in entries(&package, &["interfaces"]) {
            self.add_scope(name, interface);
        }
    }

    fn add_scope(&mut self, scope: &str, items: &Value) {
        fn text(item: &Value) -> &str {
            item.as_str().or(item["docs"].as_str()).unwrap_or_default()
        }
        self.insert(&[scope], text(items));
        for (name, item) in entries(items, &["types", "funcs", "func_exports"]) {
            self.insert(&[scope, name], text(item));
            for (member, docs) in entries(item, &["items"]) {
                self.insert(&[scope, name, member], text(docs));
            }
        }
    }
}

fn entries<'a>(json: &'a Value, keys: &[&str]) -> impl Iterator<Item = (&'a String, &'a Value)> {
    keys.iter().filter_map(|key| json[key].as_object()).flatten()
}

/// The file that the `wit` key names, or the `.wit` files in that folder.
pub(super) fn wit_files(wit: Option<&Path>) -> Result<Vec<PathBuf>, LoadError> {
    let Some(folder) = wit.filter(|path| path.is_dir()) else {
        return Ok(wit.map(Path::to_owned).into_iter().collect());
    };
    let entries = fs::read_dir(folder).map_err(|cause| LoadError::read(folder, cause))?;
    let mut files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "wit"));
    files.sort();
    Ok(files)
}

/// A digest of the descriptions in a WIT file, or in a folder of them.
pub fn wit_digest(wit: &Path) -> Result<String, LoadError> {
    let Docs(docs) = Docs::gather(Some(wit), &Sections::default())?;
    Ok(source::digest(serde_json::json!(docs).to_string().as_bytes()))
}

/// Splits a function's comment into its own text and the entries "- `parameter`: text". An
/// entry goes on over indented lines. `index_of` finds a parameter by name.
pub(super) fn split_parameters(
    comment: &str,
    index_of: impl Fn(&str) -> Option<usize>,
) -> (String, BTreeMap<usize, String>) {
    let (mut own, mut parameters) = (Vec::new(), BTreeMap::<usize, String>::new());
    let mut current = None;
    for line in comment.lines() {
        let entry = line.trim_start().strip_prefix("- `").and_then(|rest| rest.split_once("`:"));
        let text = match entry.and_then(|(name, text)| Some((index_of(name)?, text))) {
            Some((index, text)) => {
                current = Some(index);
                text
            }
            None => {
                current = current.filter(|_| line.starts_with([' ', '\t']));
                line
            }
        };
        match current.map(|index| parameters.entry(index).or_default()) {
            Some(so_far) if so_far.is_empty() => so_far.push_str(text.trim()),
            Some(so_far) => so_far.extend([" ", text.trim()]),
            // Taking the entries out must not leave two blank lines.
            None if line.is_empty() && own.last() == Some(&"") => {}
            None => own.push(line),
        }
    }
    (own.join("\n").trim().to_owned(), parameters)
}
