//! `paddock plugin inspect`, `add`, `update`, `remove` and `push`.

mod adding;
mod bad_input;
mod logins;
mod pins;
mod real_registry;
mod site;

use std::fs;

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
