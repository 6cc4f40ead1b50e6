//! Follows a run to its end: on the screen, in a file of events and as a trace.

use paddock_runtime::{AgentResult, RunHandle};
use paddock_server::tracing;

use crate::{
    exit::Interrupts,
    history, terminal,
    view::{Recorder, View},
};

pub struct Ended {
    pub run: RunHandle,
    pub result: AgentResult,
    pub view: View,
}

/// Starts a run and shows it to its end. `None` if Ctrl-C came before it began.
pub async fn watch(
    start: impl Future<Output = paddock_runtime::Result<RunHandle>>,
    recorder: Option<Recorder>,
) -> anyhow::Result<Option<Ended>> {
    let mut interrupts = Interrupts::catch()?;
    let run = tokio::select! {
        run = start => run?,
        () = interrupts.next() => return Ok(None),
    };
    history::report_copies(run.set_aside());
    tracing::follow(&run);
    let following = View::follow(&run);
    let recording = recorder.map(|recorder| recorder.follow(run.listen()));
    let result = interrupts.during(run.wait(), || run.cancel()).await;
    let view = following.finish();
    // The answer is worth printing even if its events were lost.
    if let Some(Ok(Err(error))) = recording.map(|thread| thread.join()) {
        terminal::error(&format!("{error:#}"));
    }
    Ok(Some(Ended { run, result: result?, view }))
}

/// A trace that was lost is worth a warning, but fails nothing.
pub async fn flush_traces() {
    if let Err(error) = tracing::flush().await {
        terminal::note(&format!("warning: {error:#}"));
    }
}
