//! Resuming a run whose configuration has gained rights since it began.

use paddock_runtime::{Paddock, history::SavedRun, visible};

use crate::terminal;

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Widen {
    /// Give the run the rights and plugins that its configuration has gained since it began
    #[arg(long)]
    widen: bool,
}

impl Widen {
    /// Lists what is new, and says whether the run is to have it.
    pub async fn decide(self, paddock: &Paddock, saved: &SavedRun) -> anyhow::Result<bool> {
        let gains = paddock.new_rights(saved)?;
        if gains.is_empty() {
            return Ok(self.widen);
        }
        let lines = String::from_iter(gains.iter().map(|gain| format!("\n  - {}", visible(gain))));
        let list = format!("the configuration has gained rights since this run began:{lines}");
        if !self.widen && terminal::can_ask() {
            return Ok(terminal::confirm_now(&format!("{list}\nGive them to the run?")).await);
        }
        terminal::note(&list);
        if !self.widen {
            terminal::note("the run goes on without them; to give it them, pass --widen");
        }
        Ok(self.widen)
    }
}
