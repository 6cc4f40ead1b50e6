//! Ids are counters, so the same inputs always give the same ids.

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u64);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id! {
    /// An agent of one run, numbered in the order of starting.
    AgentId
}
id! {
    /// One attempt at a tool call. A call that is tried again after a resume gets a new id.
    CallId
}
id! {
    /// One model request.
    RequestId
}
id! {
    /// A result or other large value that the driver stores. The driver picks the number.
    BodyId
}

impl AgentId {
    pub const ROOT: Self = Self(0);

    pub fn task_id(self) -> String {
        format!("task_{self}")
    }

    /// The last part of its `trace_id`. Multiplying by an odd number permutes the low 16 bits, so
    /// names are unique and siblings are easy to tell apart.
    pub fn name(self) -> String {
        if self == Self::ROOT {
            return "root".to_owned();
        }
        format!("sub_{:04x}", self.0 & !0xffff | self.0.wrapping_mul(0x8aa1) & 0xffff)
    }
}
