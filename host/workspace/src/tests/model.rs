//! Random operations, kills and takeovers, against a tree in memory.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use fastrand::Rng;
use rustix::io::Errno;

use super::{Site, Tree, finish, history, kill, take, with_hook};
use crate::{Change, Error, FileError, Transaction, commit::is_reserved};

const FILES: &[&str] = &["w/a/a", "w/a/b", "w/b", "w/c/", "w/d/.env", "w/d/a", "r/a"];

#[derive(Debug, PartialEq)]
enum Refusal {
    Denied,
    Failed,
}

/// The guard, for a call that may read everything but `.env`, and write under `w`.
#[derive(Clone)]
struct Model(Tree);

fn require(condition: bool, refusal: Refusal) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(refusal) }
}

fn is_hidden(path: &Path) -> bool {
    path.iter().any(|name| name == ".env")
}

fn may_write(path: &Path) -> bool {
    path.starts_with("w") && !is_hidden(path)
}

impl Model {
    fn is_folder(&self, path: &Path) -> bool {
        path == Path::new("") || self.0.get(path) == Some(&None)
    }

    fn has_folder(&self, path: &Path) -> bool {
        self.is_folder(path.parent().unwrap())
    }

    fn at_or_below(&self, path: &Path) -> Vec<PathBuf> {
        self.0.keys().filter(|other| other.starts_with(path)).cloned().collect()
    }

    fn file(&mut self, path: &Path) -> Result<&mut Vec<u8>, Refusal> {
        self.0.get_mut(path).and_then(Option::as_mut).ok_or(Refusal::Failed)
    }

    fn take(&mut self, step: &str) -> Result<String, Refusal> {
        let words: Vec<_> = step.split(' ').collect();
        let (path, exists) = (Path::new(words[1]), self.0.contains_key(Path::new(words[1])));
        require(!is_hidden(path), Refusal::Denied)?;
        match words[0] {
            "read" => return self.read(path),
            "mkdir" if exists => return Err(Refusal::Failed),
            _ => require(may_write(path), Refusal::Denied)?,
        }
        match words[0] {
            "write" => {
                require(self.has_folder(path) && !self.is_folder(path), Refusal::Failed)?;
                self.0.insert(path.into(), Some(words[2].into()));
            }
            "append" => self.file(path)?.extend(words[2].bytes()),
            "resize" => self.file(path)?.resize(words[2].parse().unwrap(), 0),
            "mkdir" => {
                require(self.has_folder(path), Refusal::Failed)?;
                self.0.insert(path.into(), None);
            }
            "rename" => self.rename(path, Path::new(words[2]))?,
            remove => {
                let is_right_kind = self.is_folder(path) == (remove == "rmdir");
                require(is_right_kind && self.at_or_below(path).len() == 1, Refusal::Failed)?;
                self.0.remove(path);
            }
        }
        Ok(String::new())
    }

    fn read(&mut self, path: &Path) -> Result<String, Refusal> {
        if !self.is_folder(path) {
            return Ok(String::from_utf8(self.file(path)?.clone()).unwrap());
        }
        let shown = self.0.keys().filter(|child| child.parent() == Some(path) && !is_hidden(child));
        Ok(shown
            .map(|child| child.file_name().unwrap().to_str().unwrap())
            .collect::<Vec<_>>()
            .join(" "))
    }

    fn rename(&mut self, from: &Path, to: &Path) -> Result<(), Refusal> {
        require(may_write(to), Refusal::Denied)?;
        require(self.0.contains_key(from) && self.has_folder(to), Refusal::Failed)?;
        if from == to {
            return Ok(());
        }
        let replaced = self.at_or_below(to).len();
        let fits = replaced == 0 || replaced == 1 && self.is_folder(to) == self.is_folder(from);
        require(fits && !to.starts_with(from), Refusal::Failed)?;
        require(!self.at_or_below(from).iter().any(|path| is_hidden(path)), Refusal::Denied)?;
        for old in self.at_or_below(from) {
            let content = self.0.remove(&old).unwrap();
            self.0.insert(to.iter().chain(old.strip_prefix(from).unwrap()).collect(), content);
        }
        Ok(())
    }
}

fn random_step(rng: &mut Rng) -> String {
    let mut path = || {
        let top = if rng.u8(..12) == 0 { "r" } else { "w" };
        let depth = rng.choice([0, 1, 1, 1, 1, 1, 2, 2, 2, 3]).unwrap();
        let names = ["a", "a", "a", "b", "b", "b", "c", "c", "d", ".env"];
        (0..depth).fold(top.to_owned(), |path, _| path + "/" + rng.choice(names).unwrap())
    };
    let (first, second) = (path(), path());
    match rng.u8(..14) {
        0..3 => format!("write {first} {}", rng.u8(..4)),
        3 => format!("append {first} +"),
        4 => format!("resize {first} {}", rng.u8(..6)),
        5 | 6 => format!("mkdir {first}"),
        7 => format!("rmdir {first}"),
        8 => format!("unlink {first}"),
        9 | 10 => format!("read {first}"),
        _ => format!("rename {first} {second}"),
    }
}

/// Takes random steps in both, and checks that they answer alike.
fn stage(site: &Site, model: &mut Model, rng: &mut Rng) -> Transaction {
    let (mut transaction, mut steps) = (site.transaction(&["w"]), Vec::new());
    for step in (0..rng.usize(1..40)).map(|_| random_step(rng)).collect::<Vec<_>>() {
        let answer = take(&mut transaction, &step).map_err(|failure| match failure {
            FileError::Error(Errno::ACCESS) => Refusal::Denied,
            _ => Refusal::Failed,
        });
        assert_eq!(answer, model.take(&step), "{step} after {steps:?}");
        steps.push(step);
    }
    transaction
}

/// Each path holds what it did or what it will. One that changes its kind may be missing.
fn expect_old_or_new(site: &Site, old: &Tree, new: &Tree) {
    let now = site.tree();
    let is_hidden = |path: &&PathBuf| path.iter().any(|name| is_reserved(name.as_encoded_bytes()));
    for path in now.keys().chain(old.keys()).filter(|path| !is_hidden(path)) {
        let [now, old, new] = [&now, old, new].map(|tree| tree.get(path));
        let changes_kind = old.map(Option::is_some) != new.map(Option::is_some);
        assert!(now == old || now == new || now.is_none() && changes_kind, "{path:?}");
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Commit,
    Trap,
    Kill,
    KillTwice,
    KillThenWrite,
    Takeover,
}

/// Ends `transaction` as `fate` says, and returns its changes if it was committed after all.
fn end(
    site: &mut Site,
    transaction: Transaction,
    fate: Fate,
    new: &Tree,
    rng: &mut Rng,
) -> Vec<Change> {
    if fate == Fate::Trap {
        return Vec::new();
    }
    let (old, point, successor) = (site.tree(), rng.usize(..12), Rc::new(RefCell::new(None)));
    let hook = {
        let (site, new, successor) = (site.clone(), new.clone(), successor.clone());
        let recovers_at_once = rng.bool();
        move |count| {
            expect_old_or_new(&site, &old, &new);
            if count == point && fate == Fate::Takeover {
                let taken = site.taken_over();
                let recovered = recovers_at_once.then(|| taken.recover());
                *successor.borrow_mut() = Some((taken, recovered, site.tree()));
            } else if count == point && fate != Fate::Commit {
                kill();
            }
        }
    };
    let ended = with_hook(hook, || site.commit(transaction));
    let recovered = match (successor.take(), ended) {
        (Some((taken, recovered, mut fenced)), Some(result)) => {
            let mut now = site.tree();
            for tree in [&mut now, &mut fenced] {
                tree.retain(|path, _| {
                    !path.iter().any(|name| is_reserved(name.as_encoded_bytes()))
                });
            }
            assert_eq!(now, fenced, "the former owner went on");
            // It succeeds only if it had nothing more to change.
            assert!(matches!(result, Err(Error::Fenced)) || result.is_ok() && now == *new);
            *site = taken;
            recovered.unwrap_or_else(|| site.recover())
        }
        (_, Some(result)) => return result.unwrap().map(finish).unwrap_or_default(),
        (_, None) => {
            if fate == Fate::KillTwice {
                let point = rng.usize(..4);
                with_hook(
                    move |count| (count == point).then(kill).unwrap_or(()),
                    || site.recover(),
                );
            } else if fate == Fate::KillThenWrite {
                let (locks, root) = (site.locks(), vec![site.root.as_path()]);
                super::block_on(locks.acquire(root, &site.destination, &|_| ())).unwrap();
                let completed = site.tree();
                site.recover();
                assert_eq!(site.tree(), completed, "the next writer left something to do");
            }
            site.recover()
        }
    };
    assert!(recovered.len() <= 1 && recovered.iter().all(|one| one.receipt == b"receipt"));
    recovered.into_iter().flat_map(|one| finish(one.committed)).collect()
}

#[test]
fn any_operations_with_any_kill_or_takeover_end_as_the_model_does_and_can_be_undone() {
    let cases = std::env::var("PADDOCK_TEST_CASES").map_or(40, |cases| cases.parse().unwrap());
    let mut outcomes = BTreeMap::<_, usize>::new();
    for (seed, mut site) in (0..cases).flat_map(|_| Site::both_layouts(FILES)).enumerate() {
        let (mut rng, start, mut calls) = (Rng::with_seed(seed as u64), site.tree(), Vec::new());
        super::HAS_RENAME_FLAGS.set(rng.u8(..4) > 0);
        for _ in 0..6 {
            let (old, mut model) = (site.tree(), Model(site.tree()));
            let transaction = stage(&site, &mut model, &mut rng);
            assert_eq!(site.tree(), old, "seed {seed}");
            use Fate::*;
            let fate =
                rng.choice([Commit, Trap, Kill, KillTwice, KillThenWrite, Takeover]).unwrap();
            let changes = end(&mut site, transaction, fate, &model.0, &mut rng);
            assert!(fate != Commit || site.tree() == model.0, "seed {seed}");
            assert_eq!(site.tree(), if changes.is_empty() { old } else { model.0 }, "seed {seed}");
            assert_eq!(site.destination.staging.read_dir().unwrap().count(), 0, "seed {seed}");
            *outcomes.entry((fate, changes.is_empty())).or_default() += 1;
            calls.push(changes);
        }
        assert_eq!(site.undo(&history(&calls)).0.left_alone.len(), 0, "seed {seed}");
        assert_eq!(site.tree(), start, "seed {seed}");
    }
    assert_eq!(outcomes.len(), 11, "some fate never came with both outcomes: {outcomes:?}");
}
