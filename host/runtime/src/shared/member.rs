//! A worker's part in one run. The worker's own configuration has the last word on all of it.

use std::{collections::BTreeMap, fs, sync::Arc};

use paddock_agent::{AgentId, Input, ModelInfo, RunConfig, ToolRequest, Toolbox};
use paddock_config::Project;
use paddock_models::Model;
use tokio_util::task::TaskTracker;

use super::{
    apart,
    board::OpenCall,
    models::Models,
    replica::Replica,
    ticket::{RELEASE, Ticket},
};
use crate::{Error, Paddock, Result, error::Doing, history::SavedRun};

pub(super) struct Member {
    pub replica: Replica,
    /// The worker's models, by the run's keys for them.
    pub models: BTreeMap<String, Model>,
    pub project: Project,
    /// The jobs that the worker has begun, of any run.
    pub performances: TaskTracker,
    own: Arc<RunConfig>,
    ticket: Ticket,
}

impl Member {
    /// Fails if this worker is not set up as the run needs.
    pub async fn join(
        paddock: Paddock,
        own: Arc<RunConfig>,
        own_models: &Models,
        performances: TaskTracker,
        saved: SavedRun,
    ) -> Result<Self> {
        let run = saved.clone();
        let ticket = apart(move || read_ticket(&run)).await?;
        if ticket.config.workspace != own.workspace {
            let (asked, own) = (ticket.config.workspace.display(), own.workspace.display());
            return Err(Error::Usage(format!("its workspace is {own}, and the run's is {asked}")));
        }
        check_plugins(&ticket.plugins, &paddock.project().plugin_digests())?;
        let models = own_models.for_run(&ticket).await?;
        let project = paddock.project().with_safeguards(&ticket.safeguards)?;
        let replica = apart(move || Replica::open(paddock, saved, None)).await?;
        Ok(Self { replica, models, project, performances, own, ticket })
    }

    /// The run's first input: what was asked for, as far as this worker allows it.
    pub fn start(&self) -> Input {
        let mut config = self.ticket.config.within(&self.own);
        for (key, info) in &mut config.models {
            if let Some(own) = self.models.get(key).map(Model::info) {
                *info = ModelInfo { price: own.price.or(info.price), ..own.clone() };
            }
        }
        Input::Start { goal: self.ticket.goal.clone(), config: Arc::new(config) }
    }

    /// The call under this worker's own grants, which may be narrower than those of the worker
    /// that started the run. The error is for the model.
    pub fn admit(&self, call: OpenCall) -> Result<ToolRequest, String> {
        let OpenCall { mut request, is_approved, .. } = call;
        let root = Toolbox::root(&self.own);
        let mut allowed: Box<dyn Iterator<Item = _>> = match request.agent {
            AgentId::ROOT => Box::new(root.tools()),
            _ => Box::new(root.may_delegate()),
        };
        let name = &request.tool;
        let Some(tool) = allowed.find(|tool| tool.spec.name == *name) else {
            return Err(format!("not run: the worker does not give {name} to this agent"));
        };
        if tool.needs_approval && !is_approved {
            return Err(format!(
                "not run: the worker wants approval for {name}, which this run does not ask for"
            ));
        }
        if !tool.calls_tools {
            request.nested_tools.clear();
        }
        request.grant = root.grant_for(tool).intersect(&request.grant);
        Ok(request)
    }
}

fn read_ticket(saved: &SavedRun) -> Result<Ticket> {
    let reading = || format!("read {}", saved.ticket_file().display());
    let text = fs::read_to_string(saved.ticket_file()).doing(reading)?;
    match text.split_once('\n').unwrap_or_default() {
        (RELEASE, json) => serde_json::from_str(json).map_err(Into::into).doing(reading),
        (other, _) => Err(Error::Usage(format!(
            "it is Paddock {RELEASE}, and the run was sent by Paddock {other}"
        ))),
    }
}

fn check_plugins(asked: &BTreeMap<String, String>, own: &BTreeMap<String, String>) -> Result<()> {
    asked.iter().try_for_each(|(name, digest)| match own.get(name) {
        Some(own) if own == digest => Ok(()),
        Some(own) => Err(Error::Usage(format!(
            "it has another version of the plugin {name}: {own}, and the run has {digest}"
        ))),
        None => Err(Error::Usage(format!("its configuration has no plugin {name}"))),
    })
}
