//! Against a real Temporal server: `.ci/cluster` installs one and runs these.

mod bad_input;
mod connecting;
mod gate;
mod hangs;
mod losses;
mod rights;
mod scripts;
mod steering;
mod temporal;
