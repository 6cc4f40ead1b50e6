//! `paddock worker`.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use paddock_runtime::{
    CancellationToken, Error, Paddock, Result,
    shared::{self, Agenda, Job, Setback},
};
use serde::{Deserialize, Serialize};
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_macros::activities;
use temporalio_sdk::{
    Runtime, Worker, WorkerOptions,
    activities::{ActivityContext, ActivityError},
    runtime::PollerBehavior,
};

use crate::{Cluster, connect::root_cause, workflow::RunWorkflow};

/// An activity ends after this long even if its job goes on. Else questions that wait for their
/// answers could fill every slot of every worker.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
/// Each is a write to the server's database, under the lock that all of a run's work there takes.
const HEARTBEAT: Duration = Duration::from_millis(1500);
/// An unfit worker holds a job this long, so that a fit one is likely to get it next.
const REFUSAL_PAUSE: Duration = Duration::from_millis(100);
/// A worker that hangs still gets a job for each poll that it has open, and each costs a timeout.
const OPEN_POLLS: usize = 1;
/// How long a workflow waits for the worker that has it in memory.
const STICKY_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub run: String,
    pub job: Job,
    /// Of the agenda that the job is from.
    pub inputs: u64,
}

pub struct Activities {
    worker: Arc<shared::Worker>,
    stop: CancellationToken,
    note: Arc<dyn Fn(&str) + Send + Sync>,
    last_complaint: Mutex<String>,
}

#[activities]
impl Activities {
    #[activity(name = "paddock_job")]
    pub async fn attend(
        self: Arc<Self>,
        ctx: ActivityContext,
        order: Order,
    ) -> Result<Result<Agenda, Setback>, ActivityError> {
        let patience = async {
            tokio::select! {
                () = tokio::time::sleep(PATIENCE) => {}
                () = ctx.cancelled() => {}
                () = self.stop.cancelled() => {}
            }
        };
        let report = tokio::select! {
            report = self.worker.attend(&order.run, order.job, order.inputs, patience) => report,
            error = keep_beating(&ctx) => return Err(error),
        };
        if let Err(setback) = &report {
            self.complain(format!("run {}: {setback}", order.run));
            tokio::time::sleep(REFUSAL_PAUSE).await;
        }
        Ok(report)
    }
}

impl Activities {
    fn complain(&self, complaint: String) {
        let mut last = self.last_complaint.lock().unwrap_or_else(PoisonError::into_inner);
        if *last != complaint {
            (self.note)(&complaint);
            *last = complaint;
        }
    }
}

async fn keep_beating(ctx: &ActivityContext) -> ActivityError {
    loop {
        tokio::time::sleep(HEARTBEAT).await;
        if let Err(error) = ctx.record_heartbeat(()).await {
            return error.into();
        }
    }
}

impl Cluster {
    /// Does jobs with the models, tools and grants of `paddock` until `stop`, and then finishes
    /// those that it has begun. `note` hears what an operator would want to know.
    pub async fn work(
        &self,
        paddock: Paddock,
        stop: CancellationToken,
        note: impl Fn(&str) + Send + Sync + Clone + 'static,
    ) -> Result<()> {
        let joined = note.clone();
        let on_join = move |run: &str| joined(&format!("working on run {run}"));
        let jobs = Arc::new(shared::Worker::new(paddock, on_join).await?);
        let failed = |error: &dyn std::error::Error| Error::Io {
            doing: format!("work for {self}"),
            cause: std::io::Error::other(root_cause(error)),
        };
        let activities = Activities {
            worker: jobs.clone(),
            stop: stop.clone(),
            note: Arc::new(note.clone()),
            last_complaint: Mutex::default(),
        };
        let release = WorkerDeploymentOptions::from_build_id(env!("CARGO_PKG_VERSION").to_owned());
        let options = WorkerOptions::new(&self.queue)
            .deployment_options(release)
            .sticky_queue_schedule_to_start_timeout(STICKY_TIMEOUT)
            .max_heartbeat_throttle_interval(HEARTBEAT / 2)
            .activity_task_poller_behavior(PollerBehavior::SimpleMaximum(OPEN_POLLS))
            .register_activities(activities)
            .register_workflow::<RunWorkflow>()
            .map_err(|error| failed(&error))?
            .build();
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(|it| failed(&it))?;
        let mut worker =
            Worker::new(&runtime, self.client.clone(), options).map_err(|error| failed(&error))?;

        note(&format!("waiting for work from {self}"));
        let shut_down = worker.shutdown_handle();
        let stopping = async {
            stop.cancelled().await;
            shut_down();
            std::future::pending().await
        };
        let ended = tokio::select! {
            ended = worker.run() => ended,
            never = stopping => never,
        };
        jobs.finish().await;
        ended.map_err(|error| failed(&error))
    }
}
