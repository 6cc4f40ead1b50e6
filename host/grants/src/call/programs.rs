//! Which native programs a call may run, and what they may connect to.

use std::net::IpAddr;

use url::Url;

use super::{AddressScope, CallGrant};
use crate::{Access, Denial, Gap, ProgramRule, Right, join_distinct};

/// No entry can name this method, so only one that allows every method matches it.
const ANY_METHOD: &str = "*";

impl CallGrant {
    /// The commands that every layer allows.
    pub fn programs(&self) -> Vec<ProgramRule> {
        let has_table = self.plugin_layers().next().is_some();
        self.grant().programs().filter(|_| has_table).unwrap_or_default()
    }

    /// The entries for the program `name`, as a message names them. `None` if it has none.
    pub fn listed_forms(&self, name: &str) -> Option<String> {
        let rules = self.programs().into_iter().filter(|rule| rule.name() == name);
        let forms = Vec::from_iter(rules.map(|rule| format!("`{rule}`")));
        (!forms.is_empty()).then(|| forms.join(" or "))
    }

    /// Decides whether the program `name` may be run with `args`.
    pub fn check_program(&self, name: &str, args: &[String]) -> Result<(), Denial> {
        if self.programs().iter().any(|rule| rule.allows(name, args)) {
            return Ok(());
        }
        let listed = self.listed_forms(name);
        // Whoever listed only some forms of a program does not want to be told to list all of it.
        let narrow = listed.as_ref().and_then(|_| ProgramRule::through_subcommand(name, args));
        let Some(rule) = narrow.or_else(|| ProgramRule::for_command(name, args)) else {
            return Err(self.forbid(
                Access::Run,
                name.to_owned(),
                "no entry can name this program",
            ));
        };
        let right = Right::Program(rule.clone());
        let refusing = self.grant().layers().filter(|layer| {
            layer.programs().is_some_and(|own| !own.iter().any(|own| own.allows(name, args)))
        });
        let gaps = Vec::from_iter(refusing.map(|layer| Gap {
            layer,
            needed: right.clone(),
            suggested: right.clone(),
            must_be_named: false,
        }));
        let mut reason = join_distinct(gaps.iter().map(Gap::reason));
        reason.extend(listed.map(|listed| format!("; it may run what begins with {listed}")));
        Err(self.deny(self.forbid(Access::Run, rule.to_string(), &reason), &gaps, Some(right)))
    }

    /// Decides a connection to `origin` that may carry any request. An entry with a method or a
    /// path cannot be judged inside TLS, so it allows none.
    pub fn check_connection(&self, origin: &Url) -> Result<AddressScope, Denial> {
        self.check_method(ANY_METHOD, origin).map_err(|denial| of_connection(denial, origin))
    }

    /// Like [`check_address`](Self::check_address), for such a connection.
    pub fn check_connection_address(&self, origin: &Url, address: IpAddr) -> Result<(), Denial> {
        let checked = self.check_address(ANY_METHOD, origin, address);
        checked.map_err(|denial| of_connection(denial, origin))
    }
}

fn of_connection(denial: Denial, origin: &Url) -> Denial {
    Denial { target: origin.origin().ascii_serialization(), ..denial }
}
