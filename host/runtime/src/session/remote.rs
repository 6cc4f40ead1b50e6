//! Sessions whose run is driven by a worker of a cluster: the sender's side, and the worker's.

use std::sync::Arc;

use paddock_agent::RunConfig;
use paddock_journal::{Attachments, SavedRun};
use paddock_protocol::{AgentResult, CallId};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::{Link, Session};
use crate::{
    Approver, Decision, Error, Notice, Paddock, Result,
    bus::{Bus, StopCause},
    driver::Driver,
};

/// What the user asks of a run that is driven elsewhere.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Send(String),
    Approve(CallId, Decision),
    Grant(u64, crate::GrantAnswer),
    Cancel,
}

/// The other end of a remote session. Dropping it ends the turn.
#[derive(Debug)]
pub struct Relay {
    pub commands: mpsc::UnboundedReceiver<Command>,
    bus: Bus,
}

impl Session {
    /// A session for a run that another process drives. Its holder passes commands on to that
    /// process, and publishes what it records.
    pub fn remote(saved: SavedRun) -> (Self, Relay) {
        let (bus, (sender, commands)) = (Bus::default(), mpsc::unbounded_channel());
        bus.begin_turn(None);
        (
            Self { saved: Some(saved), bus: bus.clone(), link: Link::Remote(sender) },
            Relay { commands, bus },
        )
    }

    /// Carries out a command that has come from a remote session.
    pub async fn obey(&self, command: Command) -> Result<()> {
        match command {
            Command::Send(message) => return self.send(&message).await,
            Command::Approve(call, decision) => drop(self.approve(call, decision)),
            Command::Grant(id, answer) => drop(self.grant(id, answer)),
            Command::Cancel => self.cancel(),
        }
        Ok(())
    }

    /// Stops all work if another worker has taken the run over. Every write to the record checks
    /// that too; this is for a run that is only waiting.
    pub fn check_owner(&self) {
        if let Link::Local(driver) = &self.link {
            driver.check_owner();
        }
    }
}

impl Relay {
    pub fn publish(&self, notices: impl IntoIterator<Item = (Notice, Attachments)>) {
        self.bus.publish(notices);
    }

    pub fn finish(self, outcome: Result<AgentResult>) {
        self.bus.end_turn(outcome.map_err(|error| StopCause::from(&error)));
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.bus.end_turn(Err(StopCause::Other("nobody is following it".to_owned())));
    }
}

impl Paddock {
    /// Becomes owner `number` of a run that is on a cluster, and goes on with it. `goal` begins it
    /// if no owner has. It gets no right or limit that `config` or an earlier owner lacked.
    pub async fn take_over(
        &self,
        saved: SavedRun,
        number: u64,
        goal: &str,
        config: Arc<RunConfig>,
    ) -> Result<Session> {
        let driver = Driver::new(self, self.models().await?.clone(), Approver::manual())?;
        let (taker, run, goal) = (driver.clone(), saved.clone(), goal.to_owned());
        blocking(move || taker.take_over(run.take_over(number)?, &goal, config)).await?;
        Ok(Session::local(Some(saved), driver))
    }

    /// Like [`take_over`](Self::take_over), but only to cancel the run, which needs no model.
    /// `None` if no owner had begun it.
    pub async fn take_over_to_cancel(
        &self,
        saved: SavedRun,
        number: u64,
    ) -> Result<Option<AgentResult>> {
        let driver = Driver::new(self, Default::default(), Approver::default())?;
        blocking(move || driver.cancel_abandoned(saved.take_over(number)?)).await
    }
}

/// A takeover copies and reads the whole journal, which must not hold up heartbeats.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let ended = tokio::task::spawn_blocking(work).await;
    ended.map_err(Into::into).map_err(Error::io("take the run over"))?
}
