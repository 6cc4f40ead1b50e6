//! Single calls with no model, as `paddock call` and the MCP server make them.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use paddock_agent::{ApprovalRequest, CallId, ToolInfo, Toolbox};
use paddock_grants::{Denial, Grant};
use paddock_protocol::Content;
use paddock_sandbox::NestedTools;
use tokio_util::sync::CancellationToken;

use crate::{
    Approver, Error, Notice, Paddock, Result,
    approval::Verdict,
    execute::{Execution, failure_text},
    history::SetAside,
};

/// Calls tools with the rights of one agent. Cheap to clone.
#[derive(Clone)]
pub struct Caller {
    paddock: Paddock,
    pub(crate) toolbox: Arc<Toolbox>,
    trace_id: Arc<str>,
}

/// What may steer one call.
#[derive(Debug, Clone, Default)]
pub struct CallOptions {
    /// Stops the guest and rolls back its writes.
    pub cancel: CancellationToken,
    pub approver: Approver,
}

/// How a call ended, with the calls that its guest made in turn.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
pub struct CallResult {
    /// What a model would read: the result, or the denials and the error.
    pub content: String,
    /// The error alone, if the call failed.
    pub error: Option<String>,
    pub denials: Vec<Denial>,
    /// Files created, changed or deleted.
    pub files: Vec<String>,
    pub urls: Vec<String>,
    /// What the guest printed.
    pub log: String,
    /// From a lost worker's write that had to be rolled back first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<SetAside>,
}

impl Paddock {
    /// Acts as the root, or as the named `agent` started by the root.
    pub fn caller(&self, agent: Option<&str>) -> Result<Caller> {
        let toolbox = self.project().toolbox(agent)?;
        let named = agent.filter(|name| *name != "root");
        let trace_id = named.map_or("root".to_owned(), |name| format!("root/{name}"));
        Ok(Caller { paddock: self.clone(), toolbox: Arc::new(toolbox), trace_id: trace_id.into() })
    }

    /// The plugin of `tool`, if a call would have to wait for it to compile.
    pub fn needs_compiling(&self, tool: &str) -> Option<&str> {
        let tool = self.project().tool(tool).ok()?;
        tool.plugin.needs_compiling().then_some(&tool.info.plugin)
    }

    /// Compiles the plugin of `tool` now, so that no call has to wait for that.
    pub async fn compile(&self, tool: &str) -> Result<()> {
        match self.project().tool(tool) {
            Err(paddock_config::Error::UnknownTool(_)) => Ok(()),
            tool => tool?.plugin.compile().await.map_err(Error::usage),
        }
    }
}

impl Caller {
    /// The tools that this agent may use.
    pub fn tools(&self) -> impl Iterator<Item = &Arc<ToolInfo>> {
        self.toolbox.tools()
    }

    /// Fails if this agent lacks `tool`, with a hint at what may have been meant.
    pub fn check(&self, tool: &str) -> Result<()> {
        self.toolbox.admit(tool).map(drop).map_err(Error::usage)
    }

    /// All that a call of `tool` by this agent can reach.
    pub fn grant(&self, tool: &ToolInfo) -> Grant {
        self.toolbox.grant_for(tool)
    }

    /// Makes one call with a JSON object of `arguments`. A tool that this agent lacks, like any
    /// other failure of the call itself, is a [`CallResult`] with an `error`.
    pub async fn call(
        &self,
        tool: &str,
        arguments: &str,
        options: CallOptions,
    ) -> Result<CallResult> {
        self.dispatch(tool, arguments.to_owned(), options, false).await
    }

    async fn dispatch(
        &self,
        tool: &str,
        arguments: String,
        options: CallOptions,
        is_nested: bool,
    ) -> Result<CallResult> {
        let admitted = match self.toolbox.admit(tool) {
            Ok(admitted) => admitted,
            Err(unknown) => return Ok(CallResult::refusal(unknown.to_string())),
        };
        let tool = admitted.tool.spec.name.clone();
        if admitted.tool.needs_approval {
            let trace_id = self.trace_id.to_string();
            let request = ApprovalRequest {
                call: CallId(0),
                trace_id,
                tool: tool.clone(),
                arguments: arguments.clone(),
            };
            let verdict =
                options.cancel.run_until_cancelled(options.approver.decide(request)).await;
            if let Verdict::Refused(reason) =
                verdict.unwrap_or(Verdict::Refused("it was cancelled"))
            {
                return Ok(CallResult::refusal(format!("{tool} needs approval, and {reason}")));
            }
        }
        let inner = admitted.tool.calls_tools.then(|| {
            let (caller, names, options) = (self.clone(), admitted.nested_tools, options.clone());
            Arc::new(InnerCalls { caller, names, options, effects: Arc::default() })
        });
        let nested = inner.clone().map(|inner| inner as Arc<dyn NestedTools>);
        let (grant, cancel) = (admitted.grant, options.cancel);
        let execution = Execution {
            tool,
            arguments,
            grant,
            cancel,
            changes: None,
            nested,
            is_nested,
            precautions: None,
        };
        let mut set_aside = Vec::new();
        let tell = |notice| {
            if let Notice::SetAside(copy) = notice {
                set_aside.push(copy);
            }
        };
        let outcome = self.paddock.execute(execution, tell).await?;

        let error = outcome.result.as_ref().err().map(ToString::to_string);
        let content = outcome
            .result
            .map(Content::into_text)
            .unwrap_or_else(|error| failure_text(&error, &outcome.denials));
        let files = self.paddock.shown(&outcome.changed);
        let mut result = CallResult {
            content,
            error,
            denials: outcome.denials,
            files,
            urls: outcome.urls,
            log: outcome.log,
            set_aside,
        };
        if let Some(inner) = inner {
            result.absorb(&*inner.effects.lock().await);
        }
        Ok(result)
    }
}

impl CallResult {
    fn refusal(content: String) -> Self {
        Self { error: Some(content.clone()), content, ..Self::default() }
    }

    fn absorb(&mut self, inner: &Self) {
        self.denials.extend_from_slice(&inner.denials);
        self.files.extend_from_slice(&inner.files);
        self.urls.extend_from_slice(&inner.urls);
        self.set_aside.extend_from_slice(&inner.set_aside);
    }
}

/// Serves a guest that calls its agent's other tools.
struct InnerCalls {
    caller: Caller,
    names: Vec<String>,
    options: CallOptions,
    effects: Arc<tokio::sync::Mutex<CallResult>>,
}

impl NestedTools for InnerCalls {
    fn names(&self) -> Vec<String> {
        self.names.clone()
    }

    fn call(&self, name: String, arguments: String) -> BoxFuture<'static, Result<Content, String>> {
        let (caller, options, effects) =
            (self.caller.clone(), self.options.clone(), self.effects.clone());
        let is_offered = self.names.contains(&name);
        async move {
            if !is_offered {
                return Err(format!("there is no tool `{name}` here"));
            }
            let result = caller
                .dispatch(&name, arguments, options, true)
                .await
                .map_err(|error| error.to_string())?;
            effects.lock().await.absorb(&result);
            if result.error.is_some() { Err(result.content) } else { Ok(result.content.into()) }
        }
        .boxed()
    }
}
