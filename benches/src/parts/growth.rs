//! The same work at two sizes, one ten times the other.

use anyhow::Result;
use serde_json::json;

use super::agents::{FAN, LONG, Scenario};
use crate::{
    measure::{Usage, printing, typical},
    model::Workload,
    project::{FILES, TestProject, prose},
    table::{RatioTarget, Table},
};

const TENTH: &str = "a tenth";
const LINEAR: RatioTarget = RatioTarget::AtMost(10.0);

pub fn measure(table: &mut Table) -> Result<()> {
    let live =
        |sub_agents| Scenario::new(Workload { sub_agents, gathers: true, ..FAN })?.paddock(7);
    let (large, small) = (live(1000)?, live(100)?);
    compare(table, "1,000 live sub-agents", large, small);
    table.within("1,000 live sub-agents, memory", large.memory, 150 << 20);

    let (large, small) = (Scenario::new(Workload { reads: 1000, ..LONG })?, Scenario::new(LONG)?);
    table.compare(
        "1,000 steps, sent",
        large.bytes_sent,
        (TENTH, small.bytes_sent),
        RatioTarget::None,
    );
    let (large, small) = (large.paddock(7)?, small.paddock(51)?);
    compare(table, "1,000 steps", large, small);
    table.compare("1,000 steps, CPU outside the kernel", large.user, (TENTH, small.user), LINEAR);

    let project = TestProject::new(FILES)?;
    let last_line = |megabytes: usize| {
        let text = prose(0, megabytes * 1_000_000) + "\nthe needle";
        project.write("large.txt", &text)?;
        let line = text.lines().count();
        let read = project.call("read_file", &json!({ "path": "large.txt", "start_line": line }));
        let search =
            project.call("search_files", &json!({ "pattern": "needle", "path": "large.txt" }));
        let found = format!("large.txt:{line}:the needle");
        anyhow::Ok((
            typical(7, || printing("the needle", &read))?,
            typical(7, || printing(&found, &search))?,
        ))
    };
    let (large, small) = (last_line(100)?, last_line(10)?);
    compare(table, "Reading to the end of 100 MB", large.0, small.0);
    compare(table, "Searching 100 MB", large.1, small.1);

    let tree = |folder: &str, files| {
        let found = project.plant_tree(folder, files)?;
        let search = project.call("search_files", &json!({ "pattern": "needle", "path": folder }));
        typical(5, || printing(&found, &search))
    };
    compare(table, "Searching 100,000 files", tree("large", 100_000)?, tree("small", 10_000)?);
    Ok(())
}

fn compare(table: &mut Table, work: &str, large: Usage, small: Usage) {
    table.compare(&format!("{work}, CPU"), large.cpu, (TENTH, small.cpu), LINEAR);
    table.compare(&format!("{work}, memory"), large.memory, (TENTH, small.memory), LINEAR);
}
