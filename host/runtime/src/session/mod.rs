//! The one way in which any front end works with a run.

pub mod caller;
pub mod chat;
pub mod goal;
pub mod preview;
pub mod remote;
pub mod start;

use std::{fmt, sync::Arc};

use futures::Stream;
use paddock_agent::{ApprovalRequest, ContextUse};
use paddock_journal::{SavedRun, TreeView};
use paddock_protocol::{AgentResult, CallId, GrantAnswer, GrantRequest};

use self::remote::{RemoteCommand, RemoteLink};
use crate::{
    Decision, Error, Listener, Notice, Result,
    bus::{Bus, StopCause},
    driver::{Driver, NextTurn},
};

/// A run that this program can talk to. Cheap to clone; the run goes on if every clone is dropped.
///
/// It works in turns. One begins with a start, a resume or a message, and ends with the root's
/// result. Between turns the run is not live, so it can be undone or resumed elsewhere.
#[derive(Clone)]
pub struct Session {
    /// `None` for a [`Caller`](crate::Caller)'s, which has no run until a call changes a file.
    saved: Option<SavedRun>,
    bus: Bus,
    link: Link,
}

/// What [`Paddock::start`](crate::Paddock::start) returns.
pub type RunHandle = Session;

/// Where the run is driven.
#[derive(Clone)]
enum Link {
    Local(Arc<Driver>),
    Remote(RemoteLink),
}

impl Session {
    fn local(saved: Option<SavedRun>, driver: Arc<Driver>) -> Self {
        Self { saved, bus: driver.bus.clone(), link: Link::Local(driver) }
    }

    /// The run's id. A [`Caller`](crate::Caller)'s session has none.
    pub fn id(&self) -> &str {
        self.saved.as_ref().map_or("", SavedRun::id)
    }

    /// The run's record.
    pub fn saved(&self) -> Option<&SavedRun> {
        self.saved.as_ref()
    }

    /// Sends the root a message. During a turn it reads that with its next request; otherwise this
    /// begins a new turn.
    pub async fn send(&self, message: &str) -> Result<()> {
        check_message(message)?;
        match &self.link {
            Link::Local(_) if self.saved.is_some() => {
                self.go_on(NextTurn::Work { message: Some(message.into()), widens: false }).await
            }
            _ if self.steer(message)? => Ok(()),
            _ => Err(Error::usage(format!("run {} has ended; resume it", self.id()))),
        }
    }

    /// Like [`send`](Self::send), but begins no turn: false if none is under way.
    pub fn steer(&self, message: &str) -> Result<bool> {
        check_message(message)?;
        match (&self.link, &self.saved) {
            (Link::Local(driver), Some(_)) => driver.steer(message),
            (Link::Local(_), None) => Err(Error::usage("there is no model to send a message to")),
            (Link::Remote(link), _) => Ok(link.send(RemoteCommand::Send(message.into()))),
        }
    }

    async fn go_on(&self, next: NextTurn) -> Result<()> {
        match (&self.link, &self.saved) {
            (Link::Local(driver), Some(saved)) => driver.go_on(saved, next).await,
            _ => Err(Error::usage("only a run that this program drives can do that")),
        }
    }

    /// How full the root's context is. `None` for a run on a cluster.
    pub fn context(&self) -> Option<ContextUse> {
        if let Link::Local(driver) = &self.link { driver.context() } else { None }
    }

    /// The calls that wait for approval.
    pub fn approvals(&self) -> Vec<ApprovalRequest> {
        self.bus.0.borrow().approvals.values().cloned().collect()
    }

    /// Answers the question about `call`, ahead of the run's [`Approver`](crate::Approver). False
    /// if that call is not waiting for approval.
    pub fn approve(&self, call: CallId, decision: impl Into<Decision>) -> bool {
        match &self.link {
            Link::Local(driver) => driver.approve(call, decision.into()),
            Link::Remote(link) => {
                self.bus.0.borrow().approvals.contains_key(&call)
                    && link.send(RemoteCommand::Approve(call, decision.into()))
            }
        }
    }

    /// The open questions about missing rights.
    pub fn grant_requests(&self) -> Vec<GrantRequest> {
        self.bus.0.borrow().grant_requests.values().cloned().collect()
    }

    /// Answers the [`GrantRequest`] with this `id`, ahead of the run's
    /// [`Approver`](crate::Approver). False if that question is not open.
    pub fn grant(&self, id: u64, answer: GrantAnswer) -> bool {
        match &self.link {
            Link::Local(driver) => driver.grant(id, answer),
            Link::Remote(link) => link.grant(&self.bus, id, answer),
        }
    }

    /// Stops every agent, request and guest. The turn still ends with a result, and the run can go on.
    pub fn cancel(&self) {
        match &self.link {
            Link::Local(driver) => driver.cancel(),
            Link::Remote(link) => drop(link.send(RemoteCommand::Cancel)),
        }
    }

    /// The root's result, once the latest turn has ended. An error means that the run was stopped
    /// with none, as when it could not be recorded.
    pub async fn wait(&self) -> Result<AgentResult> {
        let mut log = self.bus.0.subscribe();
        let turn = log.borrow().turns.len().checked_sub(1);
        let turn = turn.ok_or_else(|| Error::usage("single calls have no result to wait for"))?;
        let ended = log.wait_for(|log| log.turns[turn].end.is_some()).await.ok();
        match ended.and_then(|log| log.turns[turn].end.clone()) {
            Some((_, Ok(result))) => Ok(result),
            Some((_, Err(StopCause::Other(cause)))) => {
                Err(Error::Stopped { run: self.id().to_owned(), cause })
            }
            Some((_, Err(StopCause::TakenOver))) | None => Err(Error::TakenOver),
        }
    }

    /// Hears the latest turn, from its start to its end. Of the text and output that were streamed
    /// before this call, only the latest few megabytes are still there.
    pub fn listen(&self) -> Listener {
        self.bus.listen(true, self.saved.clone())
    }

    /// Every notice from the start of the latest turn on, through later turns too. It ends when
    /// the session has been dropped and has nothing more to do.
    pub fn events(&self) -> impl Stream<Item = Arc<Notice>> + Send + Unpin + use<> {
        self.bus.listen(false, self.saved.clone()).into_stream()
    }

    /// The agents as they stood before the latest turn. Its events go on from there.
    pub fn earlier_tree(&self) -> TreeView {
        self.bus.0.borrow().past.tree.clone()
    }

    /// How many of the run's events came before the latest turn.
    pub fn earlier_events(&self) -> usize {
        self.bus.0.borrow().past.events
    }
}

/// Clones are equal. A resume of the same run is another session.
impl PartialEq for Session {
    fn eq(&self, other: &Self) -> bool {
        self.bus.0.same_channel(&other.bus.0)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("id", &self.id()).finish_non_exhaustive()
    }
}

fn check_message(message: &str) -> Result<()> {
    if message.trim().is_empty() { Err(Error::usage("the message is empty")) } else { Ok(()) }
}
