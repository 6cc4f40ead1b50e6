//! The guard in front of `wasi:filesystem`.
