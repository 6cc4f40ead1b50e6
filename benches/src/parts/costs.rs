//! What long conversations, large files and large results cost in CPU and on disk.

use std::fs::{self, File};

use anyhow::{Result, ensure};

use crate::{
    measure::{self, Usage, printing, typical},
    model::{AGAIN, ANSWER, ModelServer, Workload},
    project::{FILES, TestProject, prose},
    table::{RatioTarget, Table},
};

const MB: usize = 1_000_000;
const RUN: [&str; 4] = ["run", "work", "--model", "scripted/replies.toml"];

pub fn measure(table: &mut Table) -> Result<()> {
    let (long, short) = (chat(500)?.cpu, chat(50)?.cpu);
    table.compare("A chat of 500 turns, CPU", long, ("a tenth", short), RatioTarget::AtMost(12.0));
    table.within("Fifty edits of a 10 MB file, stored", edits()?, 50 * MB as u64);
    table.within("A script that reads 100 files of 5 MB, stored", script()?, 5 * MB as u64);
    Ok(())
}

fn chat(turns: usize) -> Result<Usage> {
    let model = ModelServer::start(Workload { sub_agents: 0, reads: 0, gathers: false })?;
    let project = TestProject::new(&model.config())?;
    let messages: String = (0..turns).map(|turn| format!("{AGAIN} message {turn}\n")).collect();
    project.write("messages.txt", &messages)?;
    typical(5, || {
        let messages = File::open(project.path("messages.txt"))?;
        let (usage, output) = measure::process_reading(messages, &project.paddock(&["chat"]))?;
        let answers = output.matches(ANSWER).count();
        ensure!(answers == turns, "{answers} answers to {turns} messages");
        Ok(usage)
    })
}

fn edits() -> Result<u64> {
    const EDITS: usize = 50;
    let text = |word: &str| -> String {
        let section = |edit| format!("{} {word}{edit:02}\n", prose(edit, 10 * MB / EDITS));
        (0..EDITS).map(section).collect()
    };
    let project = TestProject::new(&format!("{FILES}fs_write = ['out']"))?;
    project.write("out/large.txt", &text("before"))?;
    let reply = |edit| {
        let texts = format!("old_text = 'before{edit:02}', new_text = 'after{edit:02}'");
        let arguments = format!("{{ path = 'out/large.txt', {texts} }}");
        format!("{{ calls = [{{ name = 'edit_file', arguments = {arguments} }}] }}, ")
    };
    let replies: String = (0..EDITS).map(reply).collect();
    project
        .write("replies.toml", &format!("[[agents]]\nreplies = [{replies}{{ text = 'done' }}]"))?;
    printing("done", &project.paddock(&RUN))?;
    measure::check(&text("after"), &fs::read_to_string(project.path("out/large.txt"))?)?;
    project.stored_bytes()
}

fn script() -> Result<u64> {
    const COUNT: usize = 100;
    let project = TestProject::new(&format!("{FILES}[plugins.script]\ntimeout = '10m'"))?;
    for file in 0..COUNT {
        project.write(&format!("large/{file}"), &prose(file, 5 * MB))?;
    }
    let code = format!(
        "let n = 0; for (let i = 0; i < {COUNT}; i++) \
         n += tools.read_file({{path: `large/${{i}}`}}).length; return n"
    );
    let call =
        format!("{{ calls = [{{ name = 'run_script', arguments = {{ code = '{code}' }} }}] }}");
    let answer = "{ text = '{{result.1}}' }";
    project.write("replies.toml", &format!("[[agents]]\nreplies = [{call}, {answer}]"))?;
    printing(&(COUNT * 5 * MB).to_string(), &project.paddock(&RUN))?;
    project.stored_bytes()
}
