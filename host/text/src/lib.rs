//! Text that people write for Paddock, and help with their mistakes. Errors are sentences for them.

mod hint;
mod mistake;
mod read;
mod visible;

pub use hint::hint;
pub use mistake::{line_at, mistake};
pub use read::{MAX_FILE_BYTES, decode, read, read_up_to};
pub use visible::visible;
