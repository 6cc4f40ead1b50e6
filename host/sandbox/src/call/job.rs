use std::{io, path::PathBuf, sync::Arc};

use paddock_protocol::Content;
use tokio::{sync::OwnedSemaphorePermit, task::yield_now};
use wasmtime::{Store, UpdateDeadline, component::Val};

use super::{
    Call, Guest, Outcome,
    clock::Clock,
    failure::{self, Stop},
    guest::Streams,
};
use crate::{
    CallError, Turn, compile::Linked, inspect::Signature, limits::saturate, plugin::Loaded,
    report::Report, value,
};

/// What a guest may hand the host at once, however small its `max_output`.
const MIN_TRANSFER: u64 = 16 << 20;
/// While a list is copied out of a guest, each item takes more room than it will as JSON.
const LIST_OVERHEAD: u64 = 16;
/// The parts of a composed component pass each other handles that cost the host very little.
const HANDLES_BETWEEN_PARTS: u64 = 16;

/// A call that has its turn and its room in the pool.
pub(super) struct Job {
    pub plugin: Arc<Loaded>,
    pub linked: Arc<Linked>,
    /// Which of the plugin's tools.
    pub index: usize,
    pub arguments: Vec<Val>,
    pub call: Call,
    pub turn: Turn,
    pub slots: OwnedSemaphorePermit,
}

/// Owns the instance, and takes its writes back if dropped before [`end`](Self::end).
struct Instance {
    store: Option<Store<Guest>>,
    // Given up only after the store is gone and the files are settled.
    turn: Turn,
    _slots: OwnedSemaphorePermit,
}

impl Job {
    pub async fn run(self) -> Outcome {
        let Self { plugin, linked, index, mut arguments, call, turn, slots } = self;
        let signature = &plugin.inspection.signatures[index];
        let (report, clock) = (Report::default(), Clock::start(plugin.limits.timeout));
        let streams = Streams::new(&plugin, &report);
        let cancel = call.cancel.clone();
        let wasi = streams.context(&plugin, &mut arguments);
        let guest = Guest::new(plugin.clone(), call, wasi, report.clone(), clock.clone());

        let mut instance = Instance { store: None, turn, _slots: slots };
        let store = instance.store.insert(new_store(&plugin, &linked, signature, guest));
        let interrupted = async {
            // The call moves to the guests' threads now, and its timer belongs there too.
            yield_now().await;
            match cancel.run_until_cancelled(clock.expired()).await {
                Some(()) => Stop::TimedOut,
                None => Stop::Cancelled,
            }
        };
        let ended = tokio::select! {
            biased;
            ended = linked.machine.ticker.during(invoke(store, &linked, index, &arguments)) => {
                ended.map_err(Stop::Trapped)
            }
            stop = interrupted => Err(stop),
        };

        let log = streams.log.text();
        let mut result = match &streams.stdout {
            Some(stdout) => failure::of_command(&plugin, ended, stdout.text(), &log),
            None => of_function(&plugin, signature, ended, &log),
        };
        let findings = report.take();
        if let Some(breach) = findings.breach {
            result = Err(failure::limit(&plugin, breach));
        }
        let keep = matches!(result, Ok(_) | Err(CallError::Tool(_)));
        let changed = instance.end(keep).unwrap_or_else(|error| {
            result = Err(CallError::Storage(error));
            Vec::new()
        });
        let turn = std::mem::take(&mut instance.turn);
        Outcome { result, denials: findings.denials, changed, urls: findings.urls, log, turn }
    }
}

fn new_store(
    plugin: &Loaded,
    linked: &Linked,
    signature: &Signature,
    guest: Guest,
) -> Store<Guest> {
    let limits = &plugin.limits;
    let mut store = Store::new(&linked.machine.engine, guest);
    store.limiter(|guest| &mut guest.memory);
    let has_list = signature.result.as_ref().is_some_and(value::Shape::has_list);
    // A string in UTF-16 takes twice the bytes.
    let transfer = limits.max_output.saturating_mul(if has_list { LIST_OVERHEAD } else { 2 });
    store.set_hostcall_fuel(saturate(transfer.max(MIN_TRANSFER)));
    let handles = limits.max_handles.saturating_mul(HANDLES_BETWEEN_PARTS);
    store.set_max_component_handles(saturate(handles));
    // The next tick may come at once, and a short call should end before it has to move.
    store.set_epoch_deadline(2);
    store.epoch_deadline_callback(|store| match store.data().report.first_breach() {
        // Some guards can only refuse, and the call is lost whatever the guest does next.
        Some(breach) => Err(breach.into()),
        // Unlike a plain wake, Tokio's yield has timers and I/O served before the guest goes on.
        None => Ok(UpdateDeadline::YieldCustom(1, Box::pin(yield_now()))),
    });
    store
}

async fn invoke(
    store: &mut Store<Guest>,
    linked: &Linked,
    index: usize,
    arguments: &[Val],
) -> wasmtime::Result<Option<Val>> {
    let inspection = &store.data().plugin.inspection;
    let returns = inspection.is_command || inspection.signatures[index].result.is_some();
    let instance = linked.instance.instantiate_async(&mut *store).await?;
    let function = instance.get_func(&mut *store, linked.functions[index]);
    let function = function.ok_or_else(|| wasmtime::format_err!("the export is not a function"))?;
    let mut result = returns.then_some(Val::Bool(false));
    function.call_async(store, arguments, result.as_mut_slice()).await?;
    Ok(result)
}

fn of_function(
    plugin: &Loaded,
    signature: &Signature,
    ended: Result<Option<Val>, Stop>,
    log: &str,
) -> Result<Content, CallError> {
    let returned = ended.map_err(|stop| stop.explain(plugin, log))?;
    value::render(signature.result.as_ref().zip(returned), saturate(plugin.limits.max_output))
        .map_err(|value::TooLarge| failure::limit(plugin, plugin.limits.output_breach()))?
        .map_err(CallError::Tool)
}

impl Instance {
    fn end(&mut self, keep: bool) -> io::Result<Vec<PathBuf>> {
        self.store.take().map_or(Ok(Vec::new()), |store| store.into_data().finish(keep))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // Nobody is left to tell. What cannot be restored now stays among the saved copies.
        let _ = self.end(false);
    }
}
