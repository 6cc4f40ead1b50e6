//! The owner's side of the calls that it has no core for. Each goes to whoever is free first: a
//! helper, or the owner itself. So an offer that nobody takes costs no time.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{FutureExt, future::BoxFuture};
use paddock_agent::ToolRequest;
use paddock_runtime::remote::{CoreReservation, Offload, OffloadedResult, Placement};
use temporalio_client::{WorkflowGetResultOptions, WorkflowStartOptions};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::{TICK, Worker};
use crate::{
    folder::{
        RunFolder,
        offers::{Offers, PostedOffer},
        pulse::LOST,
    },
    workflow::{HelpWorkflow, WORKFLOW_TASK_TIMEOUT},
};

/// The pause after a worker has declined to help doubles from the first to the second.
const PAUSES: (Duration, Duration) = (Duration::from_millis(25), Duration::from_secs(1));
const RECRUITING_TIME: Duration = Duration::from_secs(10);

/// A worker asks for help for one of its runs at a time. Each request costs the server some CPU,
/// and if one finds no free worker, neither would the next run's.
#[derive(Default)]
pub(super) struct RecruitingPace {
    /// The last refusal, and the pause that followed it.
    refused: Option<(Instant, Duration)>,
}

impl RecruitingPace {
    fn pause_after(&mut self, has_found_helper: bool) -> Duration {
        let recent = self.refused.filter(|(time, _)| time.elapsed() < 3 * PAUSES.1);
        let pause = recent.map_or(PAUSES.0, |(_, pause)| PAUSES.1.min(2 * pause));
        self.refused = (!has_found_helper).then(|| (Instant::now(), pause));
        self.refused.map_or(Duration::ZERO, |(_, pause)| pause)
    }
}

pub(super) struct RunOffload {
    worker: Arc<Worker>,
    run: String,
    owner: u64,
    offers: Offers,
    posted: Notify,
}

impl RunOffload {
    pub fn new(worker: &Arc<Worker>, folder: &RunFolder, owner: u64) -> Self {
        let (run, offers) = (folder.saved.id().to_owned(), folder.offers(owner));
        Self { worker: worker.clone(), run, owner, offers, posted: Notify::new() }
    }

    /// Asks one worker after another for help, for as long as any offer is open.
    pub async fn recruit_helpers<Never>(&self) -> Never {
        let mut requests = 0_u64;
        loop {
            self.posted.notified().await;
            while self.offers.has_open() {
                let mut pace = self.worker.recruiting.lock().await;
                if self.offers.has_open() {
                    requests += 1;
                    let answer = timeout(RECRUITING_TIME, self.ask_for_help(requests)).await;
                    sleep(pace.pause_after(answer == Ok(Some(true)))).await;
                }
            }
        }
    }

    async fn ask_for_help(&self, request: u64) -> Option<bool> {
        let (cluster, Self { run, owner, .. }) = (&self.worker.cluster, self);
        let options =
            WorkflowStartOptions::new(&cluster.queue, format!("{run}-help-{owner}-{request}"))
                .task_timeout(WORKFLOW_TASK_TIMEOUT)
                .execution_timeout(RECRUITING_TIME);
        let workflow =
            cluster.client.start_workflow(HelpWorkflow::run, run.clone(), options.build());
        workflow.await.ok()?.get_result(WorkflowGetResultOptions::default()).await.ok()
    }

    async fn place(&self, request: &ToolRequest) -> Placement {
        let cores = &self.worker.cores;
        if let Ok(offer) = self.offers.post(request) {
            self.posted.notify_one();
            let taken = async {
                while !offer.is_taken() {
                    sleep(TICK).await;
                }
            };
            tokio::select! {
                core = cores.reserve_for_own_call() => if offer.take_back() {
                    return Placement::Here(core);
                },
                () = taken => {}
            }
            if let Some(result) = wait_for_answer(&offer).await {
                return Placement::Done(result);
            }
        }
        Placement::Here(cores.reserve_for_own_call().await)
    }
}

/// `None` if the helper has given the call back, or is lost.
async fn wait_for_answer(offer: &PostedOffer) -> Option<OffloadedResult> {
    let mut helper = offer.helper_pulse().watch();
    // It ends its pulse once it has answered.
    while !helper.is_gone(LOST) {
        sleep(TICK / 4).await;
    }
    offer.answer()
}

impl Offload for RunOffload {
    fn try_reserve_core(&self) -> Option<CoreReservation> {
        self.worker.cores.try_reserve()
    }

    fn offer<'a>(&'a self, request: &'a ToolRequest) -> BoxFuture<'a, Placement> {
        self.place(request).boxed()
    }
}
