//! Gives the target of a link the safeguards of the link's name.
//!
//! Paths are judged with their links resolved, so `.env -> config/dev.conf` would leave
//! `config/dev.conf` readable. Such a target gets an alias: it, and all below it, is judged both
//! under its own path and under the link's.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use super::{
    GLOB_OPTIONS, NameMatches, Workspace,
    fold::{depth_of, fold_path},
    protected, secrets,
};

/// Where a link leads.
#[derive(Debug, Clone, Default)]
pub struct LinkTargets {
    /// Each further link of a chain, and the final target, which need not exist.
    pub paths: Vec<PathBuf>,
    /// Links to folders that are passed through on the way.
    pub folder_links: Vec<PathBuf>,
}

/// Another path under which a target is judged.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Alias {
    /// The link's folded path, or its path under another alias.
    path: String,
    /// For messages. `None` if it lies in its own target, and so explains nothing.
    link: Option<PathBuf>,
}

impl Workspace {
    /// Safeguards the targets of those `links` whose own paths are safeguarded. `follow` is called
    /// for those alone. Paths are absolute, with no link before their last component.
    pub fn add_links(&mut self, links: &[PathBuf], follow: impl Fn(&Path) -> LinkTargets) {
        // An alias can make the links below its target safeguarded, so repeat until nothing is new.
        // Each link counts once for each set of safeguards, which ends the loop even for cycles.
        let mut seen = HashSet::new();
        loop {
            let count = seen.len();
            for link in links {
                let lifted = self.default_grant(link).components().count();
                for path in self.paths_of(link, lifted) {
                    let NameMatches { hidden, protected, is_frozen } =
                        self.match_names(&path, lifted, true);
                    let name = path.rsplit('/').next().unwrap_or_default();
                    let is_safeguarded = hidden.is_some() || protected.is_some() || is_frozen;
                    let may_hold_hidden = !secrets::children(name).is_empty()
                        || self
                            .hidden_parents
                            .iter()
                            .any(|it| it.matches_with(&path, GLOB_OPTIONS));
                    let may_hold_protected = !protected::children(name).is_empty();
                    let kinds = (hidden.is_some(), protected.is_some(), is_frozen, may_hold_hidden);
                    if !(is_safeguarded || may_hold_hidden || may_hold_protected)
                        || !seen.insert((link, kinds, may_hold_protected))
                    {
                        continue;
                    }
                    let mut targets = follow(link);
                    if may_hold_hidden && !is_safeguarded {
                        targets.folder_links.push(link.clone());
                    }
                    self.add_alias(link, &path, &targets);
                }
            }
            if seen.len() == count {
                return;
            }
        }
    }

    fn add_alias(&mut self, link: &Path, path: &str, targets: &LinkTargets) {
        for target in &targets.paths {
            let folded = fold_path(target);
            let aliases = self.aliases.entry(folded.len()).or_default().entry(folded).or_default();
            if aliases.iter().all(|known| known.path != path) {
                let link = (!link.starts_with(target)).then(|| link.to_owned());
                aliases.push(Alias { path: path.to_owned(), link });
            }
        }
        for link in targets.folder_links.iter().map(|link| PathBuf::from(fold_path(link))) {
            if !self.fixed_links.contains(&link) {
                self.fixed_links.push(link);
            }
        }
    }

    /// The folded path of `link`, and its path under each alias of a target deeper than `lifted`.
    fn paths_of(&self, link: &Path, lifted: usize) -> Vec<String> {
        let folded = fold_path(link);
        let aliased = self.aliases_on(&folded).filter(|(depth, ..)| *depth > lifted);
        let aliased: Vec<_> = aliased.map(|(_, alias, rest)| alias.path.clone() + rest).collect();
        [folded].into_iter().chain(aliased).collect()
    }

    /// What `folded` matches under each of its aliases, with depths that count its own components,
    /// and the link that gave it that alias.
    pub(super) fn match_aliases<'a>(
        &'a self,
        folded: &str,
        lifted: usize,
        writing: bool,
    ) -> impl Iterator<Item = (NameMatches, Option<&'a Path>)> {
        self.aliases_on(folded).map(move |(target_depth, alias, rest)| {
            let link_depth = depth_of(alias.path.as_bytes());
            let lifted_in_alias = match lifted.checked_sub(target_depth) {
                // The table names the target or something in it, which lifts the link's name too.
                Some(further) => link_depth + further,
                None => shared_depth(&alias.path, folded).min(lifted),
            };
            let NameMatches { hidden, protected, is_frozen } =
                self.match_names(&(alias.path.clone() + rest), lifted_in_alias, writing);
            let own_depth = |depth: usize| target_depth + depth.saturating_sub(link_depth);
            let (hidden, protected) = (hidden.map(own_depth), protected.map(own_depth));
            (NameMatches { hidden, protected, is_frozen }, alias.link.as_deref())
        })
    }

    /// Each alias of `folded` or of a folder above it, as: the depth of the alias's target, the
    /// alias, and the part of `folded` below that target.
    pub(super) fn aliases_on<'a, 'p>(
        &'a self,
        folded: &'p str,
    ) -> impl Iterator<Item = (usize, &'a Alias, &'p str)> {
        let found = self.aliases.iter().filter_map(move |(length, by_target)| {
            let (target, rest) = folded.split_at_checked(*length)?;
            let is_whole = rest.is_empty() || rest.starts_with('/');
            Some((target, is_whole.then(|| by_target.get(target))??, rest))
        });
        found.flat_map(|(target, aliases, rest)| {
            aliases.iter().map(move |alias| (depth_of(target.as_bytes()), alias, rest))
        })
    }
}

fn shared_depth(a: &str, b: &str) -> usize {
    a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b).count()
}
