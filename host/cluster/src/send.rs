//! `paddock run --cluster`.

use std::time::Duration;

use futures::FutureExt;
use paddock_runtime::{
    Error, Paddock, Result, RunHandle, RunOptions,
    shared::{Agenda, Stall},
};
use temporalio_client::{
    Client, WorkflowGetResultOptions, WorkflowHandle, WorkflowStartOptions,
    WorkflowTerminateOptions, errors::WorkflowGetResultError,
};
use temporalio_common::HasWorkflowDefinition;
use tokio::time::{sleep, timeout};

use crate::{Cluster, connect::root_cause, workflow::RunWorkflow};

/// How long a worker may take over one step of a workflow before another gets it.
const WORKFLOW_TASK_TIMEOUT: Duration = Duration::from_secs(5);
/// After this long with no worker on the run, the queue is looked at.
const FIRST_WAIT: Duration = Duration::from_secs(5);
/// How much longer to wait for workers that were seen lately, and may just be busy.
const SECOND_WAIT: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

impl Cluster {
    /// Like [`Paddock::start`], but workers do the run, and go on with it if this process ends.
    /// `note` hears why the run is waiting, when it is.
    pub async fn start(
        &self,
        paddock: &Paddock,
        goal: &str,
        options: RunOptions,
        note: impl Fn(&str) + Send + 'static,
    ) -> Result<RunHandle> {
        let submission = paddock.submit(goal, options, &self.to_string())?;
        let options = WorkflowStartOptions::new(&self.queue, submission.id())
            .task_timeout(WORKFLOW_TASK_TIMEOUT)
            .build();
        let workflow = self.client.start_workflow(RunWorkflow::run, Agenda::first(), options).await;
        let workflow = workflow.map_err(|error| {
            Error::Usage(format!("cannot send the run to {self}: {}", root_cause(&error)))
        })?;

        let watched = self.client.get_workflow_handle::<RunWorkflow>(submission.id());
        let mut dropped = ending(watched).boxed().shared();
        tokio::select! {
            biased;
            begun = submission.begun() => begun?,
            reason = &mut dropped => {
                // A short run may be over before its start was seen.
                timeout(RETRY_PAUSE, submission.begun()).await.map_err(|_| Error::Usage(reason))??;
            }
            reason = self.give_up_waiting(&note) => {
                let _ = workflow.terminate(WorkflowTerminateOptions::default()).await;
                return Err(Error::Usage(reason));
            }
        }
        let cluster = self.to_string();
        Ok(submission.follow(dropped, move |stall| match stall {
            Stall::Unattended => note(&format!(
                "no worker is on the run: the server or the workers of {cluster} may be down. \
                 It goes on when they are back"
            )),
            Stall::Hung => note(
                "a worker hangs, and holds a part of the run. It goes on once that worker wakes or is killed",
            ),
        }))
    }

    async fn give_up_waiting(&self, note: impl Fn(&str)) -> String {
        sleep(FIRST_WAIT).await;
        if self.has_workers().await != Ok(false) {
            note(&format!("waiting for a worker of {self} to take the run"));
            sleep(SECOND_WAIT).await;
        }
        let Self { address, queue, .. } = self;
        format!(
            "no worker took the run from {self}\n  \
             to start one: paddock worker --cluster {address} --task-queue {queue}"
        )
    }
}

/// Waits for the end of the workflow, through any outage of the server, and says how it came.
async fn ending<W: HasWorkflowDefinition>(workflow: WorkflowHandle<Client, W>) -> String {
    loop {
        return match workflow.get_result(WorkflowGetResultOptions::default()).await {
            Err(WorkflowGetResultError::Rpc(_)) => {
                sleep(RETRY_PAUSE).await;
                continue;
            }
            Err(WorkflowGetResultError::Failed(failure)) => failure.failure().message.clone(),
            Err(error) => format!("Temporal says: {error}"),
            Ok(_) => "it was taken off the cluster".to_owned(),
        };
    }
}
