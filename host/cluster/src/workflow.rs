//! The workflow of one run, whose id it has. It keeps an activity going for each job on the newest
//! agenda, so it has no other state to carry over when it continues as new.

use std::{
    collections::BTreeMap,
    future::{pending, poll_fn},
    pin::pin,
    task::Poll,
    time::{Duration, SystemTime},
};

use futures::{FutureExt, future::FusedFuture};
use paddock_runtime::shared::{Agenda, Job, Setback};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityOptions, ApplicationFailure, ContinueAsNewOptions, TimerResult,
    WorkflowCancellationToken, WorkflowContext, WorkflowResult,
};

use crate::work::{Activities, Order, PATIENCE};

/// A job whose worker has not been heard from for this long is handed out again. The server
/// may take a second longer, and a worker that hangs may be handed it once more: 8 seconds in all.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(3);
/// Far below Temporal's limit of 51,200, as the worker that takes over replays them all.
const MOST_EVENTS: u32 = 4000;
/// Temporal's limit is 2,000.
const MOST_ACTIVITIES: usize = 1000;
/// How often in a row a job may go to a worker that is unfit for it.
const MOST_REFUSALS: u32 = 30;
const REFUSAL_PAUSE: Duration = Duration::from_secs(10);

#[workflow]
#[derive(Default)]
pub struct RunWorkflow;

/// Which worker is offered a job.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// The one that has the workflow, which spares a trip through the queue. Only for a run's only
    /// job, or a tree would stick to that worker.
    Here,
    Anywhere,
}

type Context = WorkflowContext<RunWorkflow>;

#[workflow_methods]
impl RunWorkflow {
    #[run(name = "paddock_run")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, agenda: Agenda) -> WorkflowResult<()> {
        match schedule(ctx, agenda).await {
            Ok(None) => Ok(()),
            Ok(Some(agenda)) => {
                match ctx.continue_as_new(agenda, ContinueAsNewOptions::default())? {}
            }
            Err(setback) => {
                // In case the sender has gone.
                let _ = hand_out(ctx, Job::Release, 0, Place::Anywhere).await;
                Err(ApplicationFailure::non_retryable(setback).into())
            }
        }
    }
}

/// Returns when the run is over, or with the agenda to go on from when the history is long enough.
/// Jobs under way then go on, and the next workflow's activities wait for them.
async fn schedule(ctx: &Context, mut agenda: Agenda) -> Result<Option<Agenda>, Setback> {
    let mut cancelled = pin!(ctx.cancelled());
    let mut handed_out = BTreeMap::new();
    loop {
        let is_alone = agenda.jobs.iter().filter(|job| !matches!(job, Job::Timer(_))).count() == 1;
        let (inputs, place) = (agenda.inputs, if is_alone { Place::Here } else { Place::Anywhere });
        for &job in &agenda.jobs {
            if handed_out.len() < MOST_ACTIVITIES {
                let activity = || hand_out(ctx, job, inputs, place).boxed_local();
                handed_out.entry(job).or_insert_with(activity);
            }
        }
        // In the order of the map, which a replay repeats.
        let reports = poll_fn(|task| {
            if !cancelled.is_terminated() && cancelled.poll_unpin(task).is_ready() {
                let activity = hand_out(ctx, Job::Cancel, 0, Place::Anywhere);
                handed_out.insert(Job::Cancel, activity.boxed_local());
            }
            let mut reports = Vec::new();
            handed_out.retain(|_, activity| {
                activity.poll_unpin(task).map(|report| reports.push(report)).is_pending()
            });
            if reports.is_empty() { Poll::Pending } else { Poll::Ready(reports) }
        });
        for report in reports.await {
            agenda = std::cmp::max_by_key(agenda, report?, |agenda| agenda.inputs);
        }
        let is_long = ctx.continue_as_new_suggested() || ctx.history_length() > MOST_EVENTS;
        if agenda.jobs.is_empty() {
            return Ok(None);
        } else if is_long && !handed_out.contains_key(&Job::Cancel) {
            return Ok(Some(agenda));
        }
    }
}

async fn hand_out(
    ctx: &Context,
    job: Job,
    inputs: u64,
    mut place: Place,
) -> Result<Agenda, Setback> {
    if let Job::Timer(due) = job {
        sleep_until(ctx, Duration::from_millis(due)).await;
    }
    // The sender waits to hear why the run failed, and then releases it too.
    let mut tries = if job == Job::Release { 3 } else { MOST_REFUSALS };
    loop {
        let order = Order { run: ctx.workflow_id().to_owned(), job, inputs };
        let report = ctx.execute_activity(Activities::attend, order, options(job, place)).await;
        place = Place::Anywhere;
        match report.map_err(|error| Setback::Failed(error.to_string()))? {
            Err(Setback::Unfit(_)) if tries > 1 => tries -= 1,
            report => return report,
        }
        // A run that has begun had fit workers, which may only be restarting.
        if !matches!(job, Job::Start | Job::Release) && tries < MOST_REFUSALS / 2 {
            ctx.timer(REFUSAL_PAUSE).await;
        }
    }
}

async fn sleep_until(ctx: &Context, since_epoch: Duration) {
    let now = ctx.workflow_time().and_then(|now| now.duration_since(SystemTime::UNIX_EPOCH).ok());
    let delay = since_epoch.saturating_sub(now.unwrap_or_default());
    if !delay.is_zero() && matches!(ctx.timer(delay).await, TimerResult::Cancelled) {
        pending().await
    }
}

fn options(job: Job, place: Place) -> ActivityOptions {
    let soon = Duration::from_millis(100);
    ActivityOptions::with_start_to_close_timeout(4 * PATIENCE)
        .heartbeat_timeout(HEARTBEAT_TIMEOUT)
        .retry_policy(
            RetryPolicy::builder().initial_interval(soon).maximum_interval(10 * soon).build(),
        )
        // A cancel reaches jobs through the journal, and the run still has to end in good order.
        .cancellation_token(WorkflowCancellationToken::new())
        .do_not_eagerly_execute(place == Place::Anywhere)
        .summary(format!("{job:?}"))
        .build()
}
