//! `ls`, as GNU's when its output is no terminal. What WASI does not tell is shown as `?`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use chrono::{DateTime, Utc};
use globset::GlobSet;

use super::chmod::letters;
use super::grep::globs;
use super::sizes::{disk_usage, full_time, human_size};
use super::sort::compare_versions;
use crate::call::{About, Call, Done};
use crate::fs::{self, FileType, Stat};
use crate::options::{Known, Options};

pub const OPTIONS: Known = "a|all A|almost-all l 1 d|directory R|recursive t S X v U r|reverse \
    h|human-readable F|classify p L|dereference I|ignore= group-directories-first full-time \
    color?";

struct Item {
    name: String,
    path: String,
    stat: Stat,
    /// Whether the size and time in `stat` are real.
    is_described: bool,
}

struct Lister<'a> {
    options: &'a Options,
    is_long: bool,
    order: &'static str,
    ignored: GlobSet,
    has_printed: bool,
}

pub fn type_letter(kind: FileType) -> char {
    match kind {
        FileType::Directory => 'd',
        FileType::Symlink => 'l',
        FileType::File => '-',
        FileType::Fifo => '?',
    }
}

pub async fn ls(call: &mut Call<'_>, options: Options) -> Done {
    options.refuse_colors()?;
    let ignored = globs(options.values("I"))?;
    let mut lister = Lister {
        options: &options,
        is_long: options.has("l") || options.has("full-time"),
        order: options.choice(&["t", "S", "X", "v"]),
        ignored,
        has_printed: false,
    };
    let shows_links = !options.has("L") && (lister.is_long || options.has("d") || options.has("F"));
    let mut items = Vec::new();
    for name in options.operands_or(".") {
        let path = call.path(name);
        let found = fs::stat(&path, !shows_links).or_else(|_| fs::stat(&path, false));
        let found = found.about(format_args!("cannot access '{name}'"));
        let stat = call.check(found).await?;
        items.extend(stat.map(|stat| Item { name: name.into(), path, stat, is_described: true }));
    }
    lister.sort(&mut items);
    let is_entered = |item: &Item| item.stat.kind.is_dir() && !options.has("d");
    let (mut folders, files): (Vec<_>, Vec<_>) = items.into_iter().partition(is_entered);
    lister.put(call, &files);
    folders.reverse();
    while let Some(folder) = folders.pop() {
        let mut failures = Vec::new();
        let listed = lister.list(&folder, &mut failures);
        let listed = listed.about(format_args!("cannot open directory '{}'", folder.name));
        let Some(items) = call.check(listed).await? else { continue };
        if options.operands.len() > 1 || options.has("R") {
            let gap = if std::mem::replace(&mut lister.has_printed, true) { "\n" } else { "" };
            writeln!(call, "{gap}{}:", folder.name);
        }
        if lister.is_long {
            let bytes = items.iter().map(|item| disk_usage(&item.stat)).sum();
            writeln!(call, "total {}", lister.size(bytes, 1024));
        }
        lister.put(call, &items);
        for why in failures {
            // GNU's status for a minor problem.
            call.status = call.status.max(1);
            call.warn(format!("cannot access {why}")).await?;
        }
        let is_inner = |item: &Item| {
            options.has("R") && is_entered(item) && !matches!(&*item.name, "." | "..")
        };
        for item in items.into_iter().rev().filter(is_inner) {
            folders.push(Item { name: fs::join(&folder.name, &item.name), ..item });
        }
        call.flush_if_full().await?;
    }
    Ok(())
}

impl Lister<'_> {
    /// An entry that cannot be described is listed all the same, and `failures` says why.
    fn list(&self, folder: &Item, failures: &mut Vec<String>) -> std::io::Result<Vec<Item>> {
        let dots = self.options.choice(&["a", "A"]);
        let needs_stat = self.is_long || matches!(self.order, "t" | "S");
        let mut items = Vec::new();
        for (name, kind) in fs::list(&folder.path)? {
            if name.starts_with('.') && dots.is_empty() || self.ignored.is_match(&name) {
                continue;
            }
            let path = fs::join(&folder.path, &name);
            let follows =
                kind.is_symlink() && self.options.has("L") && !fs::is_link_to_ancestor(&path);
            let plain = Stat { kind, size: 0, modified: UNIX_EPOCH };
            let stat = (needs_stat || follows).then(|| fs::stat(&path, follows).about(&name));
            let stat = stat.and_then(|stat| stat.map_err(|why| failures.push(why)).ok());
            let is_described = stat.is_some();
            items.push(Item { name, path, stat: stat.unwrap_or(plain), is_described });
        }
        // The folder above may lie outside the grant, and asking would count as a denial.
        let unknown = Stat { modified: UNIX_EPOCH, size: 0, ..folder.stat };
        for (name, stat) in
            [(".", folder.stat), ("..", unknown)].into_iter().filter(|_| dots == "a")
        {
            items.push(Item {
                name: name.into(),
                path: if name == "." { folder.path.clone() } else { String::new() },
                stat,
                is_described: name == ".",
            });
        }
        self.sort(&mut items);
        Ok(items)
    }

    fn sort(&self, items: &mut [Item]) {
        fn extension(item: &Item) -> &str {
            item.name.rfind('.').map_or("", |dot| &item.name[dot..])
        }
        items.sort_by(|a, b| {
            match self.order {
                "t" => b.stat.modified.cmp(&a.stat.modified),
                "S" => b.stat.size.cmp(&a.stat.size),
                "X" => extension(a).cmp(extension(b)),
                "v" => compare_versions(a.name.as_bytes(), b.name.as_bytes()),
                _ => std::cmp::Ordering::Equal,
            }
            .then_with(|| a.name.cmp(&b.name))
        });
        if self.options.has("r") {
            items.reverse();
        }
        if self.options.has("group-directories-first") {
            items.sort_by_key(|item| !item.stat.kind.is_dir());
        }
    }

    fn size(&self, bytes: u64, unit: u64) -> String {
        if self.options.has("h") { human_size(bytes) } else { (bytes / unit).to_string() }
    }

    fn time(&self, time: SystemTime) -> String {
        let half_year = Duration::from_secs(365 * 24 * 60 * 60 / 2);
        let is_recent = time.elapsed().is_ok_and(|age| age < half_year);
        let format = if is_recent { "%b %e %H:%M" } else { "%b %e  %Y" };
        match self.options.has("full-time") {
            true => full_time(time),
            false => DateTime::<Utc>::from(time).format(format).to_string(),
        }
    }

    fn put(&mut self, call: &mut Call, items: &[Item]) {
        self.has_printed |= !items.is_empty();
        let width = items.iter().map(|item| self.size(item.stat.size, 1).len()).max().unwrap_or(0);
        let marks = self.options.choice(&["F", "p"]);
        for Item { name, path, stat, is_described } in items {
            let needs_mode = self.is_long || marks == "F" && stat.kind.is_file();
            let mode = needs_mode.then(|| fs::mode(path, !stat.kind.is_symlink()).ok()).flatten();
            let letter = type_letter(stat.kind);
            let mark = match stat.kind {
                FileType::Directory if !marks.is_empty() => "/",
                FileType::Symlink if marks == "F" && !self.is_long => "@",
                FileType::File if marks == "F" && mode.is_some_and(|it| it & 0o111 != 0) => "*",
                _ => "",
            };
            if self.is_long {
                let (size, time) = match is_described {
                    true => (self.size(stat.size, 1), self.time(stat.modified)),
                    false => ("?".into(), "  ?  ?     ?".into()),
                };
                let rights = mode.map_or("?????????".into(), letters);
                write!(call, "{letter}{rights} ? ? ? {size:>width$} {time} ");
            }
            match (self.is_long && letter == 'l').then(|| fs::read_link(path)) {
                Some(target) => writeln!(call, "{name} -> {}", target.as_deref().unwrap_or("?")),
                None => writeln!(call, "{name}{mark}"),
            }
        }
    }
}
