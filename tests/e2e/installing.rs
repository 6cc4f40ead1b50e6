//! `paddock plugin inspect`, `add`, `update`, `remove` and `push`.

mod adding;
mod answers;
mod bad_input;
mod logins;
mod looking;
mod pins;
mod real_registry;
mod secrets;
mod site;

use std::fs;

use self::site::Site;
use crate::support::{Project, repository};

/// A component whose one tool, `answer`, returns `number`.
fn component(number: u32, description: &str, manifest: &str) -> Vec<u8> {
    let wit =
        format!("package a:b;\nworld w {{\n/// {description}\nexport answer: func() -> u32;\n}}");
    let [wit, manifest] = [&wit, manifest]
        .map(|text| text.bytes().map(|byte| format!("\\{byte:02x}")).collect::<String>());
    wat::parse_str(format!(
        r#"(component
            (core module $m (func (export "f") (result i32) i32.const {number}))
            (core instance $i (instantiate $m))
            (func (export "answer") (result u32) (canon lift (core func $i "f")))
            (@custom "paddock:wit" "{wit}")
            (@custom "paddock:manifest" "{manifest}"))"#
    ))
    .unwrap()
}

/// `wasm` with a later manifest, which is the one that counts.
fn with_manifest(mut wasm: Vec<u8>, manifest: &str) -> Vec<u8> {
    const HEADER_BYTES: usize = 8;
    let text: String = manifest.bytes().map(|byte| format!("\\{byte:02x}")).collect();
    let holder = wat::parse_str(format!(r#"(component (@custom "paddock:manifest" "{text}"))"#));
    wasm.extend(&holder.unwrap()[HEADER_BYTES..]);
    wasm
}

fn plain(number: u32) -> Vec<u8> {
    component(number, "Answers.", "")
}

fn built_in(name: &str) -> Vec<u8> {
    fs::read(repository().join(format!("host/config/components/{name}.wasm"))).unwrap()
}

/// With nothing downloaded yet.
fn fresh() -> Project {
    Project::new().with_own_cache()
}

/// A project that has added `wasm` from a site, as the plugin `tool`.
fn installed(wasm: Vec<u8>) -> (Site, Project) {
    let (site, project) = (Site::start(), fresh());
    project.paddock(&["plugin", "add", &site.file("/tool.wasm", wasm), "--grant"]).ok();
    (site, project)
}

/// Another machine's checkout of `project`.
fn clone_of(project: &Project) -> Project {
    let clone = fresh();
    for file in ["paddock.toml", "paddock.lock"] {
        clone.write(file, project.read(file));
    }
    clone
}

#[track_caller]
fn answer(project: &Project) -> u32 {
    project.paddock(&["call", "answer"]).ok().stdout.trim().parse().unwrap()
}
