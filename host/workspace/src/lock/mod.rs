//! Write locks on sets of paths, which keep commits to the same paths apart.
//!
//! A writer queues twice: in memory behind this process's writers, then on disk behind those of
//! other processes. On disk it publishes a ticket and then reads the others, so of two writers at
//! least one sees the other. The younger one steps back.

mod paths;
mod queue;
mod ticket;

use std::{
    fmt, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use rustix::fs;
use tokio::time::{sleep, timeout};
use tracing::debug;

use self::{
    paths::PathSet,
    queue::{Queue, QueuePlace},
    ticket::{LockRequest, LockTicket, OtherTicket},
};
use crate::{
    Destination, Error, Status, Store, Time, commit,
    error::{About, if_found},
    private,
};

const REPORT_AFTER: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(16);
/// How long a successor gets to complete the commit of an owner whose folder it has renamed.
const TAKEOVER_GRACE: Duration = Duration::from_secs(2);

/// The locks of all processes that share a state folder. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Locks {
    folder: Arc<Path>,
    queue: Arc<Queue>,
}

/// The right to commit to some paths. Dropping it lets the next writer in.
#[derive(Debug)]
pub struct WriteLock {
    request: Arc<LockRequest>,
    // In this order, so that the next in memory does not find our ticket on disk.
    _ticket: LockTicket,
    _place: QueuePlace,
}

/// Who a writer has been waiting for, for over a second.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wait {
    pub process: u32,
    pub path: PathBuf,
}

/// Reports a long wait, once for each process that holds it up.
struct WaitReporter<'a> {
    paths: Vec<&'a Path>,
    on_wait: &'a (dyn Fn(&Wait) + Sync),
    since: Instant,
    reported: Option<u32>,
}

impl Locks {
    /// Does no I/O.
    pub fn new(state_dir: &Path) -> Self {
        Self { folder: state_dir.join("locks").into(), queue: Arc::default() }
    }

    /// Waits for every writer to one of `paths`, or to a path above or below one. It completes the
    /// commit of any that was killed. Cancel-safe.
    pub async fn acquire(
        &self,
        paths: Vec<&Path>,
        destination: &Destination,
        on_wait: &(dyn Fn(&Wait) + Sync),
    ) -> Result<WriteLock, Error> {
        let staging = &destination.staging;
        let request = Arc::new(LockRequest {
            process: std::process::id(),
            since: Time::now(),
            commit: private::random_name(),
            staging: staging.clone(),
            staging_inode: inode(staging).map_err(|error| destination.explain(error.into()))?,
            store: destination.store.folder().to_owned(),
            paths: PathSet::new(&paths),
        });
        let mut waiter = WaitReporter { paths, on_wait, since: Instant::now(), reported: None };
        let place = self.queue.join(request.clone());
        while let Some((ahead, left)) = place.nearest_ahead() {
            if timeout(REPORT_AFTER, left.cancelled()).await.is_err() {
                waiter.report(&ahead);
            }
        }
        let ticket = self.wait_on_disk(&request, &mut waiter).await?;
        Ok(WriteLock { request, _ticket: ticket, _place: place })
    }

    async fn wait_on_disk(
        &self,
        request: &LockRequest,
        waiter: &mut WaitReporter<'_>,
    ) -> io::Result<LockTicket> {
        let mut ticket = LockTicket::publish(&self.folder, request)?;
        loop {
            match self.oldest_blocker(&ticket, request)? {
                None if ticket.exists() => return Ok(ticket),
                // Another writer took it for a dead process's before it was locked.
                None => ticket = LockTicket::publish(&self.folder, request)?,
                Some((other, theirs)) if theirs.rank() < request.rank() => {
                    drop(ticket);
                    waiter.wait_for(&other, &theirs).await;
                    ticket = LockTicket::publish(&self.folder, request)?;
                }
                Some((other, theirs)) => waiter.wait_for(&other, &theirs).await,
            }
        }
    }

    /// Reads the other tickets, and settles those of dead processes.
    fn oldest_blocker(
        &self,
        own: &LockTicket,
        request: &LockRequest,
    ) -> io::Result<Option<(OtherTicket, LockRequest)>> {
        let mut blockers = Vec::new();
        for name in private::names(&self.folder)?.into_iter().filter(|name| !own.has_name(name)) {
            let Some(mut other) = OtherTicket::open(self.folder.join(name))? else { continue };
            let is_dead = other.try_take();
            match other.request()? {
                Some(theirs) if !theirs.paths.overlaps(&request.paths) => {
                    let is_old = theirs.since.elapsed() > 30 * TAKEOVER_GRACE;
                    if is_dead && is_old && !commit::is_unfinished(&theirs.staging, &theirs.commit)
                    {
                        other.remove();
                    }
                }
                Some(theirs) if is_dead && theirs.staging.exists() => {
                    let store = Store::new(theirs.store);
                    // If that fails, the log is still there for the run that it belongs to.
                    let completed = commit::complete(&theirs.staging, &theirs.commit, &store);
                    debug!(process = theirs.process, ?completed, "completed a killed commit");
                    match completed {
                        // Its run is recovering it now, under a ticket that we have not seen.
                        Err(Error::Fenced) => {
                            other.release();
                            return self.oldest_blocker(own, request);
                        }
                        _ => other.remove(),
                    }
                }
                Some(theirs) => {
                    other.release();
                    blockers.push((other, theirs));
                }
                None if is_dead => other.remove(),
                // It is still being written, so its owner has yet to read ours.
                None => {}
            }
        }
        Ok(blockers.into_iter().min_by(|(_, a), (_, b)| a.rank().cmp(&b.rank())))
    }

    /// Voids the locks of whoever used `staging` before, under this or an earlier name. Others
    /// go on waiting until the result is dropped.
    pub(crate) fn take_over(
        &self,
        staging: &Path,
        store: &Store,
    ) -> io::Result<impl Sized + use<>> {
        let (inode, mut inherited) = (inode(staging)?, Vec::new());
        for name in if_found(private::names(&self.folder))?.unwrap_or_default() {
            if let Some(mut other) = OtherTicket::open(self.folder.join(name))?
                && let Some(theirs) = other.request()?
                && theirs.staging_inode == inode
                && (theirs.staging == staging || !theirs.staging.exists())
            {
                debug!(process = theirs.process, "voiding a former owner's write lock");
                let (staging, store) = (staging.to_owned(), store.folder().to_owned());
                let request = LockRequest { process: std::process::id(), staging, store, ..theirs };
                inherited.push(LockTicket::publish(&self.folder, &request)?);
                other.remove();
            }
        }
        self.queue.evict(|request| request.staging_inode == inode && !request.staging.exists());
        Ok(inherited)
    }
}

fn inode(folder: &Path) -> io::Result<u64> {
    Ok(Status::from(fs::stat(folder).about(folder)?).identity.1)
}

impl WriteLock {
    pub fn covers<'a>(&self, mut paths: impl Iterator<Item = &'a Path>) -> bool {
        paths.all(|path| self.request.paths.covers(path))
    }

    /// The name of the commit that is made under this lock.
    pub(crate) fn commit_name(&self) -> &str {
        &self.request.commit
    }
}

impl WaitReporter<'_> {
    /// Polls, because a thread that waits for a lock cannot be cancelled.
    async fn wait_for(&mut self, other: &OtherTicket, theirs: &LockRequest) {
        let (mut pause, mut staging_seen) = (Duration::from_millis(1), Instant::now());
        loop {
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            if !other.exists() {
                return;
            } else if theirs.staging.exists() {
                staging_seen = Instant::now();
                if !other.is_held() {
                    return;
                }
            } else if staging_seen.elapsed() > TAKEOVER_GRACE {
                // Without its staging folder, its owner can commit nothing.
                return other.remove();
            }
            self.report(theirs);
        }
    }

    fn report(&mut self, holder: &LockRequest) {
        if self.since.elapsed() >= REPORT_AFTER
            && self.reported.replace(holder.process) != Some(holder.process)
            && let Some(path) = self.paths.iter().find(|path| holder.paths.touches(path))
        {
            (self.on_wait)(&Wait { process: holder.process, path: path.to_path_buf() });
        }
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "waiting for process {}, which is writing {}", self.process, self.path.display())
    }
}
