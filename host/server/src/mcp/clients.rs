//! Each client is an agent of its own, with its own [`Caller`]: what it has read, and the run that
//! records its writes. Those that cannot be told apart have a [shared](Caller::shared) one.

use std::{
    collections::VecDeque,
    sync::{Mutex, OnceLock, PoisonError},
};

use paddock_runtime::{Caller, Result};
use rmcp::{RoleServer, service::RequestContext};

use super::{Server, http};

const MAX_STATELESS_CLIENTS: usize = 1024;
const MAX_NAME_CHARS: usize = 100;

/// Serves standard input and output, one HTTP session, or one HTTP request that has no session.
pub(super) struct Connection {
    pub server: Server,
    /// Made at the first call, by when the client has given its name.
    caller: OnceLock<Caller>,
}

/// The callers of HTTP clients that have no session, the one used longest ago first.
#[derive(Default)]
pub(super) struct StatelessClients(Mutex<VecDeque<(ClientName, Caller)>>);

/// All that tells one client without a session from another. Its TCP connection will not do: a
/// client may read on one and write on the next, and its write would then go unchecked.
#[derive(PartialEq)]
struct ClientName {
    /// The name in its `clientInfo`.
    program: Option<String>,
    /// What the user put in its URL, as `?client=LABEL`, or else the id that it was given.
    label: Option<String>,
}

/// Whether the request could be from any copy of its client, unless it has an id.
pub(super) fn needs_id(context: &RequestContext<RoleServer>) -> bool {
    http::is_stateless(context) && http::client_label(context).is_none()
}

impl Connection {
    pub fn new(server: Server) -> Self {
        Self { server, caller: OnceLock::new() }
    }

    /// The caller of the client that sent this request, with the `id` in its arguments.
    pub fn caller(
        &self,
        context: &RequestContext<RoleServer>,
        id: Option<String>,
    ) -> Result<Caller> {
        if let Some(caller) = self.caller.get() {
            return Ok(caller.clone());
        }
        let name = ClientName::of(context, id);
        if http::is_stateless(context) {
            return self.server.stateless_caller(name, needs_id(context));
        }
        let caller = self.server.new_caller(&name)?;
        Ok(self.caller.get_or_init(|| caller).clone())
    }
}

impl Server {
    /// A client that `needs_id` has made its earlier calls, if any, without one.
    fn stateless_caller(&self, name: ClientName, needs_id: bool) -> Result<Caller> {
        let mut clients = self.0.stateless_clients.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = clients.iter().rposition(|(known, _)| *known == name);
        let caller = match known.and_then(|index| clients.remove(index)) {
            Some((_, caller)) => caller,
            None if name.label.is_none() => self.new_caller(&name)?.shared(),
            None => {
                let unnamed = ClientName { program: name.program.clone(), label: None };
                match clients.iter().find(|(known, _)| needs_id && *known == unnamed) {
                    Some((_, shared)) => self.new_caller(&name)?.split_from(shared),
                    None => self.new_caller(&name)?,
                }
            }
        };
        if clients.len() == MAX_STATELESS_CLIENTS {
            clients.pop_front();
        }
        clients.push_back((name, caller.clone()));
        Ok(caller)
    }

    fn new_caller(&self, name: &ClientName) -> Result<Caller> {
        let caller = self.0.paddock.caller_titled(self.0.agent.as_deref(), &name.run_title())?;
        let report = self.0.report.clone();
        Ok(caller.on_wait(move |note| report(&[], note)))
    }
}

impl ClientName {
    fn of(context: &RequestContext<RoleServer>, id: Option<String>) -> Self {
        let shorten = |name: String| name.chars().take(MAX_NAME_CHARS).collect();
        Self {
            program: context.client_info().map(|client| shorten(client.name)),
            label: http::client_label(context).map(shorten).or(id),
        }
    }

    fn run_title(&self) -> String {
        match (&self.program, &self.label) {
            (Some(program), Some(label)) => format!("calls over MCP from {program} ({label})"),
            (Some(name), None) | (None, Some(name)) => format!("calls over MCP from {name}"),
            (None, None) => "calls over MCP".to_owned(),
        }
    }
}
