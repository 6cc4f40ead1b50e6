//! Runs agent trees on workers that [Temporal](https://temporal.io) schedules.
//!
//! One workflow for each run hands the jobs on the run's agenda to workers, as activities. What a
//! job consists of, and what came of it, is in the run's journal in the shared state folder, so a
//! workflow's history holds only numbers. docs/cluster.md has the rest.

mod connect;
mod send;
mod work;
mod workflow;

pub use connect::Cluster;
