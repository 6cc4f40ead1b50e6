//! Asks the client's user for an approval or a right, by an elicitation.

use paddock_runtime::{ApprovalRequest, Approver, Decision, GrantAnswer, GrantRequest, visible};
use rmcp::{
    ErrorData, Peer, RoleServer,
    model::{
        ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
        ElicitationSchema, EnumSchema,
    },
    service::{PeerRequestOptions, RequestContext},
};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

/// The user must tick this field, since some clients accept an empty form without showing it.
const FIELD: &str = "approve";
const REASON_FIELD: &str = "reason";
const GRANT_FIELD: &str = "answer";

/// A call that waits for the user. Dropping it refuses.
pub(super) struct PendingApproval {
    question: Question,
    /// Takes the form's content, of which only the reason is left if it was not accepted.
    answer: oneshot::Sender<Value>,
}

enum Question {
    Approval(ApprovalRequest),
    Grant(GrantRequest),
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
    let ask = move |question| {
        let (answer, answered) = oneshot::channel();
        let _ = sender.send(PendingApproval { question, answer });
        async { answered.await.unwrap_or(Value::Null) }
    };
    let ask_grant = ask.clone();
    let approver = Approver::new(move |request| {
        let content = ask(Question::Approval(request));
        async {
            let content = content.await;
            match content[FIELD] == true {
                true => Decision::Approve,
                false => Decision::no(content[REASON_FIELD].as_str().unwrap_or_default()),
            }
        }
    });
    let approver = approver.granting(move |request| {
        let content = ask_grant(Question::Grant(request));
        async {
            serde_json::from_value(content.await[GRANT_FIELD].clone()).unwrap_or(GrantAnswer::No)
        }
    });
    (approver, questions)
}

impl PendingApproval {
    pub fn form(&self) -> Result<ElicitRequest, ErrorData> {
        let form = ElicitationSchema::builder();
        let (message, form) = match &self.question {
            Question::Approval(ApprovalRequest { trace_id, tool, arguments, .. }) => (
                format!(
                    "Allow {trace_id} to call {tool} with these arguments?\n{}",
                    visible(arguments)
                ),
                form.required_bool_with(FIELD, |field| field.title("Allow this one call"))
                    .optional_string_with(REASON_FIELD, |field| {
                        field.title("If not, tell the model why")
                    }),
            ),
            Question::Grant(request) => {
                let choices = ["no", "once", "run", "always"].map(String::from);
                (
                    format!(
                        "{}\nAllow it once, for this run, or always (which edits paddock.toml)?",
                        visible(&request.to_string())
                    ),
                    form.required_enum_schema(
                        GRANT_FIELD,
                        EnumSchema::builder(choices.into()).build(),
                    ),
                )
            }
        };
        let schema = form.build();
        Ok(ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
            meta: None,
            message,
            requested_schema: schema.map_err(|error| ErrorData::internal_error(error, None))?,
        }))
    }

    pub fn answer(self, result: &ElicitResult) {
        let content = result.content.clone().unwrap_or_default();
        let _ = self.answer.send(match result.action {
            ElicitationAction::Accept => content,
            _ => serde_json::json!({ REASON_FIELD: content[REASON_FIELD] }),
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
