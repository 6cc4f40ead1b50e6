use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use paddock_grants::Denial;

use crate::{Breach, call::OnUrl};

/// A guest that is refused in a loop must not fill the host's memory or the model's context.
const MAX_DENIALS: usize = 20;

/// What the guards saw during one call. Shared, since streams and requests outlive a host call.
#[derive(Clone, Default)]
pub(crate) struct CallReport {
    observations: Arc<Mutex<Observations>>,
    on_url: Option<Arc<OnUrl>>,
}

#[derive(Debug, Default)]
pub(crate) struct Observations {
    pub denials: Vec<Denial>,
    pub urls: Vec<String>,
    /// The first limit that was passed. It fails the call, whatever the guest makes of it.
    pub breach: Option<Breach>,
}

impl fmt::Debug for CallReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.observations.fmt(f)
    }
}

impl CallReport {
    /// A report that also gives `on_url` each new URL.
    pub fn telling(on_url: Arc<OnUrl>) -> Self {
        Self { on_url: Some(on_url), ..Self::default() }
    }

    pub fn deny(&self, denial: Denial) {
        let denials = &mut self.observations().denials;
        if denials.len() < MAX_DENIALS && !denials.contains(&denial) {
            denials.push(denial);
        }
    }

    pub fn visit(&self, url: String) {
        let mut observations = self.observations();
        if observations.urls.contains(&url) {
            return;
        }
        observations.urls.push(url.clone());
        drop(observations);
        if let Some(on_url) = &self.on_url {
            on_url(url);
        }
    }

    /// Records `breach`, and hands it back to trap with.
    pub fn breach(&self, breach: Breach) -> Breach {
        self.observations().breach.get_or_insert(breach).clone()
    }

    pub fn first_breach(&self) -> Option<Breach> {
        self.observations().breach.clone()
    }

    pub fn take(&self) -> Observations {
        std::mem::take(&mut self.observations())
    }

    fn observations(&self) -> MutexGuard<'_, Observations> {
        self.observations.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
