//! What a tool call may read, write, reach and run. Plain data and matching, with no I/O.
//!
//! A [`Grant`] is a stack of [`Layer`]s and an access must pass every one, so adding a layer can
//! only take rights away. A [`CallGrant`] is the whole stack for one call, together with the
//! [`Workspace`] rules that hold even inside a grant.

mod address;
mod call;
mod denial;
mod grant;
mod layer;
mod network;
mod path;
mod program;
mod reach;
mod remedy;
mod right;
mod spelling;
mod workspace;

pub use address::{is_loopback, is_public};
pub use call::{AddressScope, CallGrant, ReadableEntries};
pub use denial::{Access, Denial};
pub use grant::Grant;
pub use layer::{Layer, Origin, Permission, Rights};
pub use network::{NetRule, NetRuleError};
pub use path::{is_within, normalize};
pub use program::{ProgramRule, ProgramRuleError};
pub use reach::Reach;
pub use remedy::{Advisor, Gap, join_distinct};
pub use right::Right;
pub use workspace::{
    HideError, LinkTargets, LinkedFiles, Secrecy, Workspace, is_secret_if_data_file,
};
