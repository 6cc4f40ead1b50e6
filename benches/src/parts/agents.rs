//! Whole runs, beside other agent frameworks whose tools have no sandbox.

use std::process::Command;

use anyhow::{Context, Result};

use crate::{
    measure::{self, Usage},
    model::{ANSWER, GOAL, Model, Script},
    project::{Project, installed, repository},
    table::{Table, Target},
};

pub const FAN: Script = Script { sub_agents: 100, reads: 10, gathers: false };
pub const LONG: Script = Script { sub_agents: 0, reads: 100, gathers: false };
const PYTHON_PEERS: [(&str, &str); 3] = [
    ("LangGraph", "langgraph"),
    ("OpenAI Agents", "openai_agents"),
    ("Pydantic AI", "pydantic_ai"),
];

/// A model and a project for it, in which Paddock has run once.
pub struct Stage {
    model: Model,
    pub project: Project,
    /// What the model receives in one run of Paddock's.
    pub bytes_sent: u64,
}

impl Stage {
    pub fn new(script: Script) -> Result<Self> {
        let model = Model::start(script)?;
        let project = Project::new(&model.config())?;
        measure::printing(ANSWER, &project.paddock(&["run", GOAL]))?;
        Ok(Self { bytes_sent: model.check_played()?, model, project })
    }

    pub fn paddock(&self, times: u32) -> Result<Usage> {
        self.play(times, &self.project.paddock(&["run", GOAL]))
    }

    fn play(&self, times: u32, command: &Command) -> Result<Usage> {
        measure::typical(times, || {
            let usage = measure::printing(ANSWER, command)?;
            self.model.check_played().map(|_| usage)
        })
    }
}

pub fn beside_rig(table: &mut Table) -> Result<()> {
    for (name, script, cpu, memory) in [
        ("fan", FAN, Target::Less(2.0), Target::AtMost(1.0)),
        ("long", LONG, Target::Less(4.0), Target::None),
    ] {
        let stage = Stage::new(script)?;
        let rig = stage.project.command(installed("rig/release/rig_peer"), &[&stage.model.url]);
        let (own, rig) = (stage.paddock(15)?, stage.play(15, &rig)?);
        table.compare(&format!("{name}, CPU"), own.cpu, ("rig", rig.cpu), cpu);
        table.compare(&format!("{name}, memory"), own.memory, ("rig", rig.memory), memory);
    }
    Ok(())
}

pub fn beside_python(table: &mut Table) -> Result<()> {
    for (name, script) in [("fan", FAN), ("long", LONG)] {
        let stage = Stage::new(script)?;
        let mut peers = Vec::new();
        for (title, peer) in PYTHON_PEERS {
            let mut python = stage.project.command(installed(peer).join("bin/python"), &[]);
            python.arg(repository(&format!("benches/peers/{peer}_peer.py"))).arg(&stage.model.url);
            peers.push((title, stage.play(1, &python)?.cpu));
        }
        let fastest = peers.into_iter().min_by_key(|(_, cpu)| *cpu).context("no peers")?;
        table.compare(&format!("{name}, CPU"), stage.paddock(15)?.cpu, fastest, Target::Less(20.0));
    }
    Ok(())
}
