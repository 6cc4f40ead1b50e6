//! Answers a client's requests.

use std::time::Duration;

use paddock_runtime::{CallOptions, Caller};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    handler::server::common::reject_cursor,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion,
        ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};

use super::{
    Server, agent, approval,
    background::{BackgroundCall, forward_cancel, internal_error},
    client_id,
    clients::{Connection, needs_id},
    content, http,
    tool_list::Handling,
};

const INSTRUCTIONS: &str = "Each tool runs in a sandbox and reaches only the files and hosts that \
    the user granted. Paths are relative to the workspace. Only the user can lift a denial.";

impl ServerHandler for Connection {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("paddock", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        reject_cursor(request.as_ref())?;
        let mut tools = self.server.0.tool_list.tools.clone();
        if needs_id(&context) {
            tools.iter_mut().for_each(client_id::offer);
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let server = &self.server;
        let _counted = server.0.calls.token();
        let id = needs_id(&context).then(|| client_id::take(&mut request)).flatten();
        let caller = self.caller(&context, id).map_err(internal_error)?;
        let gone = http::client_gone(&context).unwrap_or(&server.0.stop);
        let call = server.dispatch(&caller, request, &context);
        tokio::select! {
            biased;
            response = forward_cancel(call, gone, &context.ct) => response,
            never = report_progress(&context) => match never {},
        }
    }
}

impl Server {
    async fn dispatch(
        &self,
        caller: &Caller,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if let Some(state) = &request.request_state {
            return self.resume(state, &request, context).await;
        }
        let arguments = request.arguments.as_ref().map(serde_json::to_string).transpose();
        let arguments = arguments.map_err(internal_error)?.unwrap_or_else(|| "{}".into());
        match self.0.tool_list.handling(&request.name) {
            Some(Handling::Direct) => {
                let options = CallOptions { cancel: context.ct.clone(), ..CallOptions::default() };
                let revision = context.protocol_version();
                Ok(self.call(caller, &request.name, &arguments, options, revision).await.into())
            }
            Some(handling) => {
                let call =
                    self.spawn(caller.clone(), handling.clone(), request, arguments, context);
                self.drive(call, context).await
            }
            None => {
                let unknown = caller.check(&request.name).err().map(|it| it.to_string());
                Err(ErrorData::invalid_params(unknown.unwrap_or_default(), None))
            }
        }
    }

    fn spawn(
        &self,
        caller: Caller,
        handling: Handling,
        request: CallToolRequestParams,
        arguments: String,
        context: &RequestContext<RoleServer>,
    ) -> BackgroundCall {
        let (approver, questions) = approval::approver(context);
        let cancel = self.0.stop.child_token();
        let options = CallOptions { cancel: cancel.clone(), approver };
        let (server, tool) = (self.clone(), request.name.clone());
        let traceparent = context.meta.get_traceparent().map(String::from);
        let revision = context.protocol_version();
        let task = self.0.calls.spawn(async move {
            let Handling::Agent(name) = handling else {
                return server.call(&caller, &tool, &arguments, options, revision).await;
            };
            match agent::run(&server, name, &arguments, options, traceparent).await {
                Ok((run, result)) => {
                    (server.0.report)(&result.denials, "");
                    agent::reply(&run, result)
                }
                Err(error) => failure(error.to_string()),
            }
        });
        BackgroundCall { request, task, questions, cancel }
    }

    async fn call(
        &self,
        caller: &Caller,
        tool: &str,
        arguments: &str,
        options: CallOptions,
        revision: Option<ProtocolVersion>,
    ) -> CallToolResult {
        let result = match caller.call(tool, arguments, options).await {
            Ok(result) => result,
            Err(error) => return failure(error.to_string()),
        };
        (self.0.report)(&result.denials, &result.log);
        let id = caller.is_shared().then(|| client_id::give(caller, tool, &result)).flatten();
        let mut blocks = content::blocks(result.content, revision.as_ref());
        blocks.extend(id);
        match result.error {
            Some(_) => CallToolResult::error(blocks),
            None => CallToolResult::success(blocks),
        }
    }
}

fn failure(text: String) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(text)])
}

/// Counts the seconds for a client that asks for progress, so that its request does not time out.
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
