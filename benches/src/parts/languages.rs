//! The plugins that `paddock plugin new` makes.

use std::{fs, time::Duration};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{
    floor::Floor,
    measure::{self, expecting, repeat, typical},
    project::{TestProject, installed, plugin_table},
    table::{RatioTarget, Table},
};

const CALLS: u32 = 1000;
const GREETING: &str = "Hello, Ada!";
/// How far above its floor a call may always be.
const ALLOWANCE: Duration = Duration::from_micros(20);

pub fn measure(table: &mut Table) -> Result<()> {
    let component = |name: &str| installed(&format!("languages/{name}/{name}.wasm"));
    let library = |name: &str| {
        let project = TestProject::new(&plugin_table(name, &component(name)))?;
        anyhow::Ok((project.library()?, project))
    };
    let languages = [("Rust", "rust"), ("C", "c"), ("JavaScript", "js"), ("Python", "python")];
    for (title, name) in languages {
        let ((library, _project), floor) =
            (library(name)?, Floor::new(&component(name), "greet", None)?);
        let own =
            repeat(CALLS, || expecting(GREETING, || library.call("greet", r#"{"name":"Ada"}"#)))?;
        let floor = repeat(CALLS, || expecting(GREETING, || floor.call("Ada")))?;
        let target = RatioTarget::AtMost((floor + ALLOWANCE).div_duration_f64(floor).max(1.5));
        table.compare(
            &format!("Library, a call in {title}"),
            own,
            ("bare Wasmtime", floor),
            target,
        );
    }
    let (go, _project) = library("go")?;
    let go = repeat(CALLS, || expecting("2", || go.call("go", r#"{"stdin":"two words"}"#)))?;
    table.note("Command | Library", "Go", &[go]);

    let project = TestProject::new("")?;
    let mut config = String::new();
    for (number, (_, name)) in languages.iter().cycle().take(50).enumerate() {
        let file = format!("p{number}.wasm");
        fs::copy(component(name), project.path(&file))?;
        config += &(plugin_table(&format!("p{number}"), file.as_ref())
            + &format!("prefix = 'p{number}'\n"));
    }
    project.write("paddock.toml", &config)?;
    let tools = typical(15, || {
        let (usage, output) = measure::process(&project.paddock(&["tools", "--json"]))?;
        let tools: Vec<Value> = serde_json::from_str(&output)?;
        let greeters = tools.iter().filter(|tool| tool["name"].to_string().contains("greet"));
        ensure!(greeters.count() == 50, "not all plugins were listed");
        Ok(usage)
    })?;
    table.within("`paddock tools`, 50 plugins", tools.wall, Duration::from_millis(50));
    Ok(())
}
