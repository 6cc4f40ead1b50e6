//! Asks the client's user for an approval, by an elicitation.

use paddock_runtime::{ApprovalRequest, Approver, Decision, visible};
use rmcp::{
    ErrorData, Peer, RoleServer,
    model::{
        ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
        ElicitationSchema,
    },
    service::{PeerRequestOptions, RequestContext},
};
use tokio::sync::{mpsc, oneshot};

/// The user must tick this field, since some clients accept an empty form without showing it.
const FIELD: &str = "approve";
const REASON_FIELD: &str = "reason";

/// A call that waits for the user. Dropping it refuses.
pub(super) struct PendingApproval {
    request: ApprovalRequest,
    answer: oneshot::Sender<Decision>,
}

/// An approver that passes its questions on, or refuses if the client cannot show a form.
pub(super) fn approver(
    context: &RequestContext<RoleServer>,
) -> (Approver, mpsc::UnboundedReceiver<PendingApproval>) {
    let (sender, questions) = mpsc::unbounded_channel();
    let elicitation = context.client_capabilities().and_then(|client| client.elicitation);
    if !elicitation.is_some_and(|elicitation| elicitation.supports_form()) {
        return (Approver::default(), questions);
    }
    let approver = Approver::new(move |request| {
        let (answer, answered) = oneshot::channel();
        let _ = sender.send(PendingApproval { request, answer });
        async { answered.await.unwrap_or_else(|_| false.into()) }
    });
    (approver, questions)
}

impl PendingApproval {
    pub fn form(&self) -> Result<ElicitRequest, ErrorData> {
        let ApprovalRequest { trace_id, tool, arguments, .. } = &self.request;
        let arguments = visible(arguments);
        let message = format!("Allow {trace_id} to call {tool} with these arguments?\n{arguments}");
        let schema = ElicitationSchema::builder()
            .required_bool_with(FIELD, |field| field.title("Allow this one call"))
            .optional_string_with(REASON_FIELD, |field| field.title("If not, tell the model why"))
            .build();
        Ok(ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
            meta: None,
            message,
            requested_schema: schema.map_err(|error| ErrorData::internal_error(error, None))?,
        }))
    }

    pub fn answer(self, result: &ElicitResult) {
        let is_set = result.content.as_ref().is_some_and(|content| content[FIELD] == true);
        let reason = result.content.as_ref().and_then(|content| content[REASON_FIELD].as_str());
        let _ = self.answer.send(match result.action == ElicitationAction::Accept && is_set {
            true => Decision::Approve,
            false => Decision::no(reason.unwrap_or_default()),
        });
    }

    /// Asks by a request to the client, as revisions with a session do. Any failure refuses.
    pub async fn ask(mut self, client: &Peer<RoleServer>) {
        let Ok(form) = self.form() else { return };
        let sending = client.send_cancellable_request(form.into(), PeerRequestOptions::default());
        let Ok(mut request) = sending.await else { return };
        tokio::select! {
            response = &mut request.rx => {
                if let Ok(Ok(ClientResult::ElicitResult(result))) = response {
                    self.answer(&result);
                }
            }
            () = self.answer.closed() => {
                let _ = request.cancel(Some("the call has ended".into())).await;
            }
        }
    }
}
