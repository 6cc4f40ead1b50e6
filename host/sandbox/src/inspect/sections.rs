use wasm_encoder::{CustomSection, Section};
use wasmparser::CustomSectionReader;

use super::{Manifest, scan::check_header};
use crate::LoadError;

const WIT: &str = "paddock:wit";
const MANIFEST: &str = "paddock:manifest";
const PACKAGE_DOCS: &str = "package-docs";

/// The custom sections that Paddock reads, from any depth of a component.
#[derive(Default)]
pub(super) struct Sections<'a> {
    pub wit: Vec<&'a [u8]>,
    pub package_docs: Vec<&'a [u8]>,
    /// The last one, so that an appended manifest replaces one that was linked in.
    pub manifest: Option<&'a [u8]>,
}

impl<'a> Sections<'a> {
    pub fn add(&mut self, section: &CustomSectionReader<'a>) {
        match section.name() {
            WIT => self.wit.push(section.data()),
            PACKAGE_DOCS => self.package_docs.push(section.data()),
            MANIFEST => self.manifest = Some(section.data()),
            _ => {}
        }
    }
}

/// Appends the text of WIT files, and a [`Manifest`] as TOML, to a component or module. They
/// take the place of what it said before.
pub fn embed(
    wasm: &mut Vec<u8>,
    wit_files: &[impl AsRef<str>],
    manifest: Option<&str>,
) -> Result<(), LoadError> {
    check_header(wasm)?;
    if let Some(manifest) = manifest {
        Manifest::parse(manifest.as_bytes())?;
    }
    let wit = wit_files.iter().map(|text| (WIT, text.as_ref()));
    for (name, text) in wit.chain(manifest.map(|text| (MANIFEST, text))) {
        // Modules and components encode a custom section alike.
        CustomSection { name: name.into(), data: text.as_bytes().into() }.append_to(wasm);
    }
    Ok(())
}
