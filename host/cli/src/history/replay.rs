use std::io;

use anyhow::Context;

use super::Which;
use crate::{exit::ExitStatus, run::Output, view::View};

/// Play a run again from its journal, with no model and no tool
#[derive(clap::Args)]
#[command(after_help = "Example:\n  paddock replay last --events events.jsonl")]
pub struct Args {
    #[command(flatten)]
    which: Which,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> anyhow::Result<ExitStatus> {
    let saved = args.which.find()?;
    let (mut view, mut recorder, mut written) = (View::default(), args.output.recorder()?, Ok(()));
    let details = saved.details()?;
    let result = saved.replay(|mut event, attachments| {
        view.hear(&event);
        if let (Some(recorder), Ok(())) = (&mut recorder, &written) {
            let attached = details.attach(&mut event, attachments).map_err(io::Error::other);
            written = attached.and_then(|()| recorder.write(&event));
        }
    })?;
    view.clear();
    written.context("cannot write the events")?;
    recorder.as_mut().map(|recorder| recorder.flush()).transpose()?;
    let id = saved.id();
    let result =
        result.with_context(|| format!("run {id} has not ended; to go on: paddock resume {id}"))?;
    args.output.print(id, &result, &view)
}
