//! Asks which of a plugin's requests to grant, and installs it with those.

use paddock_runtime::install::{Installer, Proposal, Right, RightRequest, Risk};

use super::inspect::action;
use crate::terminal;

#[derive(clap::Args)]
pub struct Consent {
    /// Grant the rights that it asks for, except those shown with a warning
    #[arg(long)]
    grant: bool,
    /// Grant all the rights that it asks for, including those shown with a warning
    #[arg(long, conflicts_with = "grant")]
    grant_all: bool,
}

impl Consent {
    /// The flags decide if there are any. Otherwise, if `may_ask`, the user is asked about each
    /// request that is new.
    pub async fn choose<'a>(&self, proposal: &'a Proposal, may_ask: bool) -> Vec<&'a RightRequest> {
        let open = proposal.report.requests.iter().filter(|request| request.is_grantable());
        let is_ordinary = |request: &&RightRequest| request.risk == Risk::Ordinary;
        if self.grant || self.grant_all {
            return open.filter(|request| self.grant_all || is_ordinary(request)).collect();
        } else if !may_ask || !terminal::can_ask() {
            return Vec::new();
        }
        let name = &proposal.report.name;
        let (mut granted, sensitive): (Vec<_>, Vec<_>) =
            open.filter(|request| proposal.is_new(request)).partition(is_ordinary);
        if !granted.is_empty()
            && !terminal::confirm(&format!("Allow {name} to {}?", actions(&granted))).await
        {
            granted.clear();
        }
        for request in sensitive {
            if let Risk::Sensitive(why) = &request.risk
                && terminal::confirm(&format!(
                    "WARNING: {why}\nAllow {name} to {}?",
                    action(request)
                ))
                .await
            {
                granted.push(request);
            }
        }
        granted
    }
}

/// Installs the plugin, and says what it got and how to give it the rest.
pub async fn install(
    installer: Installer,
    proposal: &Proposal,
    granted: &[&RightRequest],
    verb: &str,
) -> anyhow::Result<()> {
    let (name, file) = (&proposal.report.name, installer.file().display().to_string());
    let compiling = terminal::spinner(&format!("compiling {name}"));
    let applied = installer.apply(proposal, granted).await;
    compiling.finish_and_clear();
    applied?;

    terminal::out(&format!("\n{verb} {name} in {file}."))?;
    if !granted.is_empty() {
        terminal::out(&format!("Granted: {}.", actions(granted)))?;
    }
    for RightRequest { right, value, .. } in granted {
        if *right == Right::Env && std::env::var_os(value).is_none() {
            terminal::note(&format!("{value} is not set, and {name} cannot be loaded without it"));
        }
    }
    let open = proposal.report.requests.iter().filter(|request| request.is_grantable());
    let withheld: Vec<_> = open.filter(|request| !granted.contains(request)).collect();
    if !withheld.is_empty() {
        let all_ordinary = withheld.iter().all(|request| request.risk == Risk::Ordinary);
        let flag = if all_ordinary { "--grant" } else { "--grant-all" };
        let command = format!("run `paddock plugin update {name} {flag}`, or ");
        let command = if proposal.report.source.is_some() { &command } else { "" };
        terminal::out(&format!("Not granted: {}.", actions(&withheld)))?;
        terminal::out(&format!(
            "  to allow it: {command}list what it needs under [plugins.{name}]"
        ))?;
    }
    Ok(())
}

fn actions(requests: &[&RightRequest]) -> String {
    requests.iter().map(|request| action(request)).collect::<Vec<_>>().join(", ")
}
