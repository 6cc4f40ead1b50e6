//! The guard in front of `wasi:http`.
