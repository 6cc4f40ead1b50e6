//! Puts a run where workers can take it up. The submitter needs no key and no secret.

use std::{fs::File, io};

use paddock_agent::Input;

use super::{
    Job,
    record::Record,
    replica::Replica,
    ticket::{RELEASE, Ticket},
};
use crate::{
    Approver, Paddock, Result, RunOptions,
    bus::Bus,
    driver::Happening,
    error::Doing,
    history::SavedRun,
    journal::Journal,
    state::{create_private, open_private, write_private},
};

/// A run that waits for its first worker. Dropping it takes the run back.
pub struct Submission {
    pub(super) replica: Replica,
    pub(super) bus: Bus,
    pub(super) approver: Approver,
    /// Locked, to show that somebody answers questions. Whoever follows the run takes it.
    pub(super) presence: Option<File>,
}

impl Paddock {
    /// Prepares a run for the workers of `cluster`, which is named in messages.
    pub fn submit(&self, goal: &str, options: RunOptions, cluster: &str) -> Result<Submission> {
        let (setup, approver) = self.set_up(goal, options)?;
        let config = self.configure(self.project().run_config_with_instructions()?, &setup)?;
        self.project().require_default_model()?;
        let tables = self.project().models().iter();
        let tables = tables.filter_map(|(key, choice)| Some((key.clone(), choice.table()?.into())));
        let ticket = Ticket {
            goal: goal.to_owned(),
            config,
            model_tables: tables.collect(),
            plugins: self.project().plugin_digests(),
            safeguards: self.project().export_safeguards(),
        };
        let saved = self.runs().create(setup.started)?;
        Journal::create(&saved.journal(), &setup)?.flush()?;
        let presence = share(&saved, &ticket, cluster);
        let presence = Some(presence.doing(|| format!("write in {}", saved.folder().display()))?);
        let bus = Bus::default();
        let replica = Replica::open(self.clone(), saved, Some(bus.clone()))?;
        Ok(Submission { replica, bus, approver, presence })
    }
}

fn share(saved: &SavedRun, ticket: &Ticket, cluster: &str) -> io::Result<File> {
    create_private(&saved.claims_folder())?;
    write_private(&saved.remarks_file(), b"")?;
    let presence = open_private(&saved.submitter_file())?;
    presence.lock()?;
    let ticket = format!("{RELEASE}\n{}", serde_json::to_string(ticket)?);
    write_private(&saved.ticket_file(), ticket.as_bytes())?;
    write_private(&saved.cluster_file(), cluster.as_bytes())?;
    Ok(presence)
}

impl Submission {
    pub fn id(&self) -> &str {
        self.replica.saved.id()
    }

    /// Waits until a worker has begun the run.
    pub async fn begun(&self) -> Result<()> {
        self.replica.wait_until(|record| record.board.inputs > 0).await
    }

    fn take_back(&self) -> Result<()> {
        let mut record = Record::open(&self.replica.saved)?;
        if record.remove_if_not_begun()? {
            return Ok(());
        }
        record.commit(&self.replica.paddock, Job::Cancel, Happening::Input(Input::Cancel), || ())
    }
}

impl Drop for Submission {
    fn drop(&mut self) {
        if self.presence.is_some() {
            let _ = self.take_back();
        }
    }
}
