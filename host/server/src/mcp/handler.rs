//! Answers a client's requests.

use std::time::Duration;

use paddock_runtime::CallOptions;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    handler::server::common::reject_cursor,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
        ServerConfig,
    },
    service::RequestContext,
};

use super::{
    Server, agent, approval, http,
    job::{Job, internal, relay},
    offer::Kind,
};

const INSTRUCTIONS: &str = "Each tool runs in a sandbox and reaches only the files and hosts that \
    the user granted. Paths are relative to the workspace. Only the user can lift a denial.";

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("paddock", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        reject_cursor(request.as_ref())?;
        Ok(ListToolsResult::with_all_items(self.0.offer.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let _counted = self.0.calls.token();
        let gone = http::client_gone(&context).unwrap_or(&self.0.stop);
        // Boxed, since rmcp moves this future several times for every request.
        let call = Box::pin(self.dispatch(request, &context));
        tokio::select! {
            biased;
            response = relay(call, gone, &context.ct) => response,
            never = report_progress(&context) => match never {},
        }
    }
}

impl Server {
    async fn dispatch(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if let Some(state) = &request.request_state {
            return self.resume(state, &request, context).await;
        }
        let arguments = request.arguments.as_ref().map(serde_json::to_string).transpose();
        let arguments = arguments.map_err(internal)?.unwrap_or_else(|| "{}".into());
        match self.0.offer.kind(&request.name) {
            Some(Kind::Plain) => {
                let options = CallOptions { cancel: context.ct.clone(), ..CallOptions::default() };
                Ok(self.call(&request.name, &arguments, options).await.into())
            }
            Some(kind) => {
                let job = self.start(kind.clone(), request, arguments, context);
                self.attend(job, context).await
            }
            None => {
                let unknown = self.0.caller.check(&request.name).err().map(|it| it.to_string());
                Err(ErrorData::invalid_params(unknown.unwrap_or_default(), None))
            }
        }
    }

    fn start(
        &self,
        kind: Kind,
        request: CallToolRequestParams,
        arguments: String,
        context: &RequestContext<RoleServer>,
    ) -> Job {
        let (approver, questions) = approval::approver(context);
        let cancel = self.0.stop.child_token();
        let options = CallOptions { cancel: cancel.clone(), approver };
        let (server, tool) = (self.clone(), request.name.clone());
        let traceparent = context.meta.get_traceparent().map(String::from);
        let task = self.0.calls.spawn(async move {
            let Kind::Agent(name) = kind else {
                return server.call(&tool, &arguments, options).await;
            };
            match agent::run(&server.0.paddock, name, &arguments, options, traceparent).await {
                Ok((run, result)) => {
                    (server.0.report)(&result.denials, "");
                    agent::reply(&run, result)
                }
                Err(error) => failure(error.to_string()),
            }
        });
        Job { request, task, questions, cancel }
    }

    async fn call(&self, tool: &str, arguments: &str, options: CallOptions) -> CallToolResult {
        let result = match self.0.caller.call(tool, arguments, options).await {
            Ok(result) => result,
            Err(error) => return failure(error.to_string()),
        };
        (self.0.report)(&result.denials, &result.log);

        match result.error {
            Some(_) => failure(result.content.into_text()),
            None => CallToolResult::success(vec![ContentBlock::text(result.content.into_text())]),
        }
    }
}

fn failure(text: String) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(text)])
}

/// Counts the seconds for a client that asks for progress, which keeps it from giving up.
async fn report_progress(context: &RequestContext<RoleServer>) -> std::convert::Infallible {
    if let Some(token) = context.meta.get_progress_token() {
        for seconds in 1..u32::MAX {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let progress = ProgressNotificationParam::new(token.clone(), seconds.into())
                .with_message(format!("running for {seconds} s"));
            let _ = context.peer.notify_progress(progress).await;
        }
    }
    std::future::pending().await
}
