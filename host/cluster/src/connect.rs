use std::{error::Error as _, fmt, time::Duration};

use paddock_runtime::{Error, Result};
use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, WorkflowGetResultOptions,
    errors::{ClientConnectError, WorkflowGetResultError},
    tonic::IntoRequest,
};
use temporalio_common::{
    envconfig::{LoadClientConfigProfileOptions, load_client_config_profile},
    protos::temporal::api::{
        enums::v1::TaskQueueType, taskqueue::v1::TaskQueue,
        workflowservice::v1::DescribeTaskQueueRequest,
    },
};

use crate::workflow::RunWorkflow;

const CONNECT_TIME: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// Why a run stopped, if its workflow gives no reason.
pub(crate) const TAKEN_OFF: &str = "it was taken off the cluster";

/// One task queue of a Temporal server.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) client: Client,
    pub(crate) address: String,
    pub(crate) queue: String,
}

impl Cluster {
    /// The namespace, TLS and API key come from Temporal's environment variables and `temporal.toml`.
    pub async fn connect(address: &str, queue: &str) -> Result<Self> {
        let settings = |error| Error::Usage(format!("Temporal's settings are wrong: {error}"));
        let profile = load_client_config_profile(LoadClientConfigProfileOptions::default(), None);
        let mut profile = profile.map_err(settings)?;
        profile.address = Some(address.to_owned());
        let namespace = profile.namespace.clone().unwrap_or_else(|| "default".to_owned());
        let options = ConnectionOptions::try_from(profile).map_err(settings)?;

        let connect = async {
            let connection = Connection::connect(options).await.map_err(|error| explain(&error))?;
            let client = Client::new(connection, ClientOptions::new(namespace).build());
            let client = client.map_err(|error| error.to_string())?;
            let cluster = Self { client, address: address.to_owned(), queue: queue.to_owned() };
            // The first call that needs the namespace to exist.
            cluster.has_workers().await?;
            Ok(cluster)
        };
        let connected = tokio::time::timeout(CONNECT_TIME, connect).await;
        connected.unwrap_or_else(|_| Err(format!("no answer in {CONNECT_TIME:?}"))).map_err(
            |cause| Error::Usage(format!("cannot use the Temporal server at {address}: {cause}")),
        )
    }

    /// Waits for the end of a run's workflow, through any outage of the server. Returns how it came.
    pub(crate) async fn workflow_end(&self, run: &str) -> String {
        let workflow = self.client.get_workflow_handle::<RunWorkflow>(run);
        loop {
            match workflow.get_result(WorkflowGetResultOptions::default()).await {
                Err(WorkflowGetResultError::Rpc(_)) => tokio::time::sleep(RETRY_PAUSE).await,
                Err(WorkflowGetResultError::Failed(failure)) => {
                    return failure.failure().message.clone();
                }
                Err(error) => return format!("Temporal says: {error}"),
                Ok(()) => return TAKEN_OFF.to_owned(),
            }
        }
    }

    /// Whether a worker has asked for work in the last few minutes.
    pub(crate) async fn has_workers(&self) -> Result<bool, String> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.options().namespace.clone(),
            task_queue: Some(TaskQueue { name: self.queue.clone(), ..TaskQueue::default() }),
            task_queue_type: TaskQueueType::Activity.into(),
            ..DescribeTaskQueueRequest::default()
        };
        let mut service = self.client.connection().workflow_service();
        match service.describe_task_queue(request.into_request()).await {
            Ok(queue) => Ok(!queue.into_inner().pollers.is_empty()),
            Err(status) => Err(status.message().to_owned()),
        }
    }
}

impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { client, address, queue } = self;
        write!(f, "task queue {queue} of namespace {} at {address}", client.options().namespace)
    }
}

/// The SDK's own text for these is a debug dump.
fn explain(error: &ClientConnectError) -> String {
    match error {
        ClientConnectError::SystemInfoCallError(status) => {
            status.source().map_or_else(|| status.message().to_owned(), root_cause)
        }
        other => root_cause(other),
    }
}

pub(crate) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
